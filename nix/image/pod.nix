# `../image.nix` with what all images of pods have in common. The argument is the result of `../model`.
{
  config,
  lib,
  pkgs,
  names,
  ...
}:
{
  name,
  # The pods that run the image, and a function that gives `Kind` of `runtime/pod-spec` for each.
  pods,
  bodyOf,
  imageConfig,
  contents ? [ ],
  shared ? [ ],
  absent ? [ ],
}:
let
  inherit (config.fediversity) k8s podRoles;

  sidecarOf =
    pod:
    lib.optionalAttrs (pod.secrets != { }) {
      ${names.AGENT} = import ./agent.nix {
        inherit k8s;
        inherit (pod) secrets;
        account = pod.objectName;
      };
    };

  # `Document` of `runtime/pod-spec`.
  document = pod: {
    path = "${names.DOCUMENTS}/${pod.name}.json";
    text = builtins.toJSON {
      pod = pod.name;
      inherit (pod) service;
      ports = pod.awaitedPorts;
      exempt =
        lib.filter (
          unit: pod.kind == "systemd" || lib.elem unit (pod.units ++ lib.catAttrs "name" pod.members)
        ) podRoles.readinessExempt
        ++ lib.optional pod.companion "${pod.service}-companion";
      agents =
        lib.filterAttrs (unit: _: pod.kind == "systemd" || lib.elem unit pod.units) k8s.agentUnits
        // sidecarOf pod;
      links = pod.links.document;
      kind.${pod.kind} = bodyOf pod;
    };
  };
in
import ../image.nix {
  name = "${name}-image";
  inherit shared absent;
  inherit (k8s) compression;
  inherit (pkgs.stdenv.buildPlatform) system;
  architecture = pkgs.stdenv.hostPlatform.system;
  builder = "${k8s.package}/bin/pod-roles";
  roots = [ ];
  config = imageConfig;
  contents =
    contents
    ++ map document pods
    ++ [
      {
        path = names.POD_INIT;
        symlink = "${k8s.initPackage}/bin/pod-init";
      }
      {
        path = "/var/run";
        symlink = "../run";
      }
    ];
}
