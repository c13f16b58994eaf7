# The image of each native pod, and the refusals of what such a pod cannot do.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  names = import ../../nix/names.nix;
  refuse = import ../../nix/refuse.nix;
  pods = lib.filterAttrs (_: pod: pod.kind == "native") config.system.build.podRoles.pods;

  image =
    name: pod:
    import ../../nix/pod-image.nix { inherit config pkgs; } {
      name = pod.objectName;
      absent = pod.native.etcLeftOut;
      contents = pod.native.contents ++ [
        (import ../../nix/document.nix {
          inherit config pod;
          agents = lib.filterAttrs (unit: _: lib.elem unit pod.units) k8s.agentUnits;
          body = pod.native.document;
        })
      ];
      imageConfig.Env = [
        "${names.POD_VARIABLE}=${name}"
        # For `kubectl exec`.
        "PATH=${pod.native.path}"
      ];
    };

  # One refusal for each problem, however many pods have it.
  problems = builtins.groupBy (problem: problem.message) (
    lib.concatLists (
      lib.mapAttrsToList (name: pod: map (problem: problem // { pod = name; }) pod.native.problems) pods
    )
  );
  refusal =
    message: sharers:
    let
      problem = lib.head sharers;
      waysOut = map (
        pod: "`fediversity.k8s.pods.${lib.strings.escapeNixIdentifier pod}.runtime = \"systemd\";`"
      ) (lib.unique (lib.catAttrs "pod" sharers));
    in
    refuse true {
      code = "unsupported-setting";
      inherit message;
      inherit (problem) subject option;
      help = "${problem.remedy}, or boot systemd with ${lib.concatStringsSep " and " waysOut}";
    };
in
{
  options.fediversity.k8s.nativeImages = lib.mkOption {
    type = lib.types.lazyAttrsOf lib.types.raw;
    internal = true;
    description = "The image of each native pod.";
  };

  config = {
    fediversity.k8s.nativeImages = lib.mapAttrs image pods;
    assertions = lib.mapAttrsToList refusal problems;
  };
}
