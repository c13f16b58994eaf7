# The options of `fediversity.podRoles`.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  unitNames =
    example: description:
    mkOption {
      type = types.listOf types.str;
      default = [ ];
      inherit example description;
    };
  text =
    example: description:
    mkOption {
      type = types.nonEmptyStr;
      inherit example description;
    };

  serviceImage.options = {
    environment = mkOption {
      type = types.attrsOf types.str;
      default = { };
      example.LLDAP_VERBOSE = "true";
      description = "Variables that the service has in its image only. The image holds their values, so none may be a secret.";
    };
    companion = mkOption {
      type = types.nullOr types.path;
      default = null;
      example = lib.literalExpression "lib.getExe provision";
      description = "The program that becomes `/bin/companion` in the image.";
    };
  };

  acknowledgement.options = {
    code = text "state-in-role" "The code of the finding.";
    unit = text "mastodon-sidekiq-all" "The subject of the finding.";
    about = mkOption {
      type = types.nullOr types.nonEmptyStr;
      default = null;
      example = "/var/lib/mastodon";
      description = "The path or port of the finding, where the unit has several findings with this code.";
    };
    reason = text "It only holds temporary files." "Why the split works all the same.";
  };
in
{
  options.fediversity.podRoles = {
    roles = mkOption {
      type = types.attrsOf (types.submodule ./role.nix);
      default = { };
      example.sidekiq.replicas = 2;
      description = "The request: the roles of the node. `lib.policy` merges many requests into this option.";
    };
    units = mkOption {
      type = types.attrsOf (types.listOf types.str);
      default = { };
      example.sidekiq = [ "mastodon-sidekiq-all" ];
      description = "For each role, the names of `systemd.services` that run only in its pods. No list may read `config.systemd.services`.";
    };
    mainUnits = unitNames [ "nginx" ] "The names of `systemd.services` that run only in the main pod.";
    sharedUnits = unitNames [
      "mastodon-init-dirs"
    ] "The names of `systemd.services` that run in every pod of the node's image.";
    machineUnits =
      unitNames [ "smartd" ]
        "The names of `systemd.services` that run on a machine and in no pod, such as daemons that need its hardware.";
    readinessExempt =
      unitNames [ "backup" ]
        "The names of `systemd.services` whose state neither keeps a pod from being ready nor restarts it.";
    services = mkOption {
      type = types.attrsOf (types.submodule serviceImage);
      default = { };
      example.lldap.environment.LLDAP_VERBOSE = "true";
      description = "Additions to the images of modular services, by their name in `system.services`.";
    };
    acknowledged = mkOption {
      type = types.listOf (types.submodule acknowledgement);
      default = [ ];
      example = [
        {
          code = "state-in-role";
          unit = "worker";
          reason = "It only holds temporary files.";
        }
      ];
      description = "Findings that you have read and accept. An entry that matches no finding is reported.";
    };
    method = mkOption {
      type = types.enum [
        "machine"
        "k8s"
      ];
      default = "machine";
      internal = true;
      description = "How the node is deployed. `k8s-pod.nix` sets it.";
    };
  };
}
