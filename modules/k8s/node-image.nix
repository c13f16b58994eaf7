# The image of the node, which all pods that boot systemd share.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.system.build) toplevel;
  inherit (podRolesModel) names;
  podsWhere = test: lib.filter test (lib.attrValues podRolesModel.pods);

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

    nodeImage = import ../../nix/image/pod.nix podRolesModel {
      name = config.networking.hostName;
      pods = podsWhere (pod: pod.kind == "systemd");
      bodyOf = pod: k8s.nodeBoot // podRolesModel.bootedOf pod // { inherit (pod) units; };
      shared = map (pod: config.system.services.${pod.service}.process.argv or [ ]) (
        podsWhere (pod: pod.isSelfContained)
      );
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
