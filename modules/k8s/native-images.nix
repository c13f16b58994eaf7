# The image of each native pod, and the refusals of what such a pod cannot do.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) names;
  refuse = import ../../nix/refuse.nix;
  pods = lib.filterAttrs (_: pod: pod.kind == "native") podRolesModel.pods;

  image =
    name: pod:
    import ../../nix/image/pod.nix podRolesModel {
      name = pod.objectName;
      pods = [ pod ];
      bodyOf = _: pod.native.document;
      inherit (pod.native) contents;
      absent = pod.native.etcLeftOut;
      # The node's image holds the service too, and gets the same layers for it.
      shared = lib.optional pod.isSelfContained config.system.services.${pod.service}.process.argv;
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
      ) (lib.filter (pod: pods.${pod}.service == null) (lib.unique (lib.catAttrs "pod" sharers)));
    in
    refuse true {
      code = "unsupported-setting";
      inherit message;
      inherit (problem) subject option;
      help =
        problem.remedy
        + lib.optionalString (
          waysOut != [ ]
        ) ", or boot systemd with ${lib.concatStringsSep " and " waysOut}";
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
