# A node as the `pod-roles` tool reads it: the JSON of `src/node/description.rs`. The argument is the
# result of `../model`. What depends on the assertions is empty here, since they may read this.
{
  config,
  options,
  lib,
  pkgs,
  request,
  facts,
  definitions,
  pods,
  ...
}@model:
let
  settings = import ./settings.nix model;
  runsInPods = request.method == "k8s";

  filesOf =
    tree: if lib.isOption tree then tree.files else lib.concatMap filesOf (lib.attrValues tree);
in
request
// {
  version = 2;
  inherit (config.fediversity.podRoles) acknowledged;
  facts = facts.described;
  # NixOS gives the host name a loopback address. In a pod, that name is the main pod's Service.
  hosts = lib.filterAttrs (_: names: names != [ ]) (
    config.networking.hosts
    // {
      "127.0.0.2" = lib.remove request.name config.networking.hosts."127.0.0.2" or [ ];
    }
  );
  architecture = pkgs.stdenv.hostPlatform.go.GOARCH;
  k8s = settings.values;

  tags = { };
  pods = lib.mapAttrs (_: pod: {
    inherit (pod) imageOf files;
    secretFiles = lib.attrNames pod.secretFiles;
    links = pod.links.document;
    native = pod.native.document or null;
    withheld = pod.native.withheld or { };
  }) (lib.optionalAttrs runsInPods pods);

  evaluation = {
    rankedLists = import ./ranked-lists.nix model;
    definitions = { inherit (definitions) units packages upstream; };
    system = if runsInPods then import ./system.nix model else null;
    files = lib.unique (
      filesOf options.fediversity.podRoles
      ++ settings.files
      ++ options.networking.hostName.files
      ++ options.networking.hosts.files
      ++ options.networking.domain.files
    );
    refusals = [ ];
    warnings = [ ];
    assertions = [ ];
  };
}
