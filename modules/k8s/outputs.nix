# What a node gives under `system.build.podRoles`.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.fediversity.podRoles) roles;
  inherit (config.networking) hostName;
  outputs = config.system.build.podRoles;

  # The toplevel comes first, so that no image of a refused node evaluates.
  serviceImages = lib.mapAttrs (_: lib.seq config.system.build.toplevel.drvPath) k8s.serviceImages;
  distinctImages = serviceImages // {
    main = k8s.nodeImage;
  };
  tags = lib.mapAttrs (_: image: image.tag) distinctImages;
  referenceOf =
    pod: "${k8s.registry}/${hostName}${lib.optionalString (pod != "main") "-${pod}"}:${tags.${pod}}";

  render =
    what:
    import ../../nix/render.nix {
      inherit what;
      description = outputs.description // {
        inherit tags;
        # The rules on definitions belong to `check`; they would tie the plan to every unit.
        definitions = null;
        acknowledged = [ ];
      };
      builder = "${k8s.package}/bin/pod-roles";
      inherit (pkgs.stdenv.buildPlatform) system;
    };
in
{
  system.build.podRoles = {
    inherit tags;
    images = lib.mapAttrs (_: _: k8s.nodeImage) roles // distinctImages;
    plan = render "plan";
    manifests = render "manifests";
    deployment = render "deployment";
    push = import ../../nix/push.nix {
      pkgs = pkgs.buildPackages;
      images = lib.mapAttrsToList (pod: image: {
        inherit image;
        reference = referenceOf pod;
      }) distinctImages;
    };
  };
}
