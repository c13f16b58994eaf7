# The image of the node, which all pods that boot systemd share.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.system.build) toplevel;
  inherit (config.system.build.podRoles) pods;
  names = import ../../nix/names.nix;
  ofKind = kind: lib.filter (pod: pod.kind == kind) (lib.attrValues pods);

  document =
    pod:
    import ../../nix/document.nix {
      inherit config pod;
      agents = k8s.agentUnits;
      body =
        k8s.nodeBoot
        // import ../../nix/files/booted.nix { inherit config lib; } pod
        // {
          inherit (pod) units;
        };
    };

  internal =
    type: description:
    lib.mkOption {
      inherit type description;
      internal = true;
    };
in
{
  options.fediversity.k8s = {
    nodeBoot = internal lib.types.raw "The programs with which `pod-init` boots and probes the node.";
    nodeImage = internal lib.types.package "The image of the node, as an OCI layout.";
  };

  config.fediversity.k8s = {
    nodeBoot = lib.mkDefault {
      init = "${toplevel}/init";
      systemctl = "${config.systemd.package}/bin/systemctl";
      journalctl = "${config.systemd.package}/bin/journalctl";
    };

    nodeImage = import ../../nix/pod-image.nix { inherit config pkgs; } {
      name = config.networking.hostName;
      shared = map (pod: config.system.services.${pod.service}.process.argv or [ ]) (ofKind "service");
      contents = map document (ofKind "systemd");
      imageConfig = {
        Entrypoint = [
          names.POD_INIT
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
