# The image that the main pod runs, and each role without a service.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (config.system.build) toplevel;
  facts = import ../../nix/facts.nix { inherit config lib; };
  placement = import ../../nix/placement.nix facts;

  nodeRoles = lib.filterAttrs (_: role: role.service == null) podRoles.roles;
  serviceRoles = lib.filter (role: role.service != null) (lib.attrValues podRoles.roles);
  # Only a node that no role splits can have units in no list.
  unlisted = lib.filter (unit: !placement.isClassified unit) (lib.attrNames facts.systemdServices);

  podInit = "${k8s.initPackage}/bin/pod-init";
  bootFile = pkgs.writeTextFile {
    name = "pod-roles.json";
    text = builtins.toJSON k8s.nodeBoot;
    checkPhase = lib.optionalString (pkgs.stdenv.buildPlatform.canExecute pkgs.stdenv.hostPlatform) ''
      ${podInit} node validate --config "$target"
    '';
  };

  internal =
    type: description:
    lib.mkOption {
      inherit type description;
      internal = true;
      readOnly = true;
    };
in
{
  options.fediversity.k8s = {
    nodeBoot = internal lib.types.raw "What `pod-init node` reads from `/pod-roles.json`.";
    nodeImage = internal lib.types.package "The image of the node, as an OCI layout.";
  };

  config.fediversity.k8s = {
    nodeBoot = {
      init = "${toplevel}/init";
      systemctl = "${config.systemd.package}/bin/systemctl";
      journalctl = "${config.systemd.package}/bin/journalctl";
      exempt = podRoles.readinessExempt;
      pods =
        lib.mapAttrs (name: role: {
          units = podRoles.units.${name} or [ ] ++ podRoles.sharedUnits;
          ports = lib.attrValues role.ports;
        }) nodeRoles
        // {
          main.units = podRoles.mainUnits ++ podRoles.sharedUnits ++ unlisted;
          main.ports = [ ];
        };
    };

    nodeImage = import ../../nix/image.nix {
      name = "${config.networking.hostName}-image";
      inherit (pkgs.stdenv.buildPlatform) system;
      architecture = pkgs.stdenv.hostPlatform.system;
      builder = "${k8s.package}/bin/pod-roles";
      roots = [ toplevel ];
      shared = map (role: config.system.services.${role.service}.process.argv or [ ]) serviceRoles;
      contents = [
        {
          path = "/bin/pod-init";
          symlink = podInit;
        }
        {
          path = "/pod-roles.json";
          symlink = "${bootFile}";
        }
        {
          path = "/var/run";
          symlink = "../run";
        }
      ];
      config = {
        Entrypoint = [
          "/bin/pod-init"
          "node"
          "boot"
        ];
        # For `kubectl exec`.
        Env = [ "PATH=/run/wrappers/bin:/run/current-system/sw/bin:/bin" ];
        # SIGTERM would only make systemd run itself again.
        StopSignal = "SIGRTMIN+3";
      };
    };
  };
}
