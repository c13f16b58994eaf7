# What a node gives under `system.build.podRoles`.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  outputs = config.system.build.podRoles;
  pods = import ../../nix/pods.nix { inherit config lib; };

  # The toplevel comes first, so that no image of a refused node evaluates.
  imageOf =
    pod:
    {
      systemd = k8s.nodeImage;
      service = lib.seq config.system.build.toplevel.drvPath k8s.serviceImages.${pod.name};
    }
    .${pod.kind};
  imageOwners = lib.filterAttrs (name: pod: pod.imageOf == name) pods;
  tags = lib.mapAttrs (_: pod: (imageOf pod).tag) imageOwners;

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
    inherit pods tags;
    images = lib.mapAttrs (_: imageOf) pods;
    plan = render "plan";
    manifests = render "manifests";
    deployment = render "deployment";
    push = import ../../nix/push.nix {
      pkgs = pkgs.buildPackages;
      images = lib.mapAttrsToList (name: pod: {
        image = imageOf pod;
        reference = "${k8s.registry}/${pod.objectName}:${tags.${name}}";
      }) imageOwners;
    };
  };
}
