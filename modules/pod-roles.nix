# The options, and the assertions on them. This module changes no unit.
{
  config,
  options,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  description = import ../nix/describe podRolesModel;
  stockFindings = import ../nix/rules (podRolesModel.request // { inherit (description) facts; });
  # With the evaluator plugin, the tool's own rules run: those above, and those on definitions.
  findings =
    if builtins ? podRolesCheck then
      (builtins.podRolesCheck description).findings
    else
      map (finding: finding // { severity = "error"; }) stockFindings;
  withSeverity = severity: lib.filter (finding: finding.severity == severity) findings;
  text =
    finding:
    "pod-roles [${finding.code}]: ${finding.message}"
    + lib.optionalString (finding.line or null != null) " (${finding.file}:${toString finding.line})"
    + lib.optionalString (finding.help or "" != "") "\n  help: ${finding.help}";

  failed = lib.filter (entry: !entry.assertion) config.assertions;
  refusals = lib.catAttrs "refusal" failed;
in
{
  # A node that imports another copy of this module still gets it once.
  key = "pod-roles/pod-roles";
  imports = [
    ../nix/families
    ./options/facts.nix
    ./options/k8s.nix
    ./options/metrics.nix
    ./options/network.nix
    ./options/openbao.nix
    ./options/pod-roles.nix
    ./options/pods.nix
    ./options/storage.nix
  ];

  options.system.build.podRoles = lib.mkOption {
    type = lib.types.lazyAttrsOf lib.types.raw;
    internal = true;
    description = "What pod-roles builds of the node.";
  };

  config = {
    _module.args.podRolesModel = import ../nix/model {
      inherit
        config
        options
        lib
        pkgs
        ;
    };

    assertions = map (finding: {
      assertion = false;
      message = text finding;
      podRoles = { inherit (finding) code subject; };
    }) (withSeverity "error");
    warnings = map text (withSeverity "warning");

    system.build.podRoles = {
      description = description // {
        evaluation = description.evaluation // {
          inherit refusals;
          warnings = lib.subtractLists (map text (withSeverity "warning")) config.warnings;
          files = lib.unique (
            description.evaluation.files
            ++ lib.concatMap (it: podRolesModel.origins.filesDefining it.option) refusals
          );
          # The tool finds the entries of the rules above itself, with their positions.
          assertions = lib.catAttrs "message" (lib.filter (it: !(it ? podRoles || it ? refusal)) failed);
        };
      };
      isSound = failed == [ ];

      # The toplevel comes first, so that `nix flake check --no-build` meets the assertions.
      check = lib.seq config.system.build.toplevel.drvPath (
        import ../nix/describe/render.nix {
          what = "check";
          inherit description;
          builder = "${config.fediversity.k8s.package}/bin/pod-roles";
          inherit (pkgs.stdenv.buildPlatform) system;
          units = config.environment.etc."systemd/system".source;
        }
      );
    };
  };
}
