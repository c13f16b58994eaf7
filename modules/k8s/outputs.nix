# What a node gives under `system.build.podRoles`.
{
  config,
  options,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  outputs = config.system.build.podRoles;
  pods = import ../../nix/pods.nix {
    inherit
      config
      options
      lib
      pkgs
      ;
  };

  # No image of a refused node evaluates. The node's image gets that from its toplevel.
  checked = lib.asserts.checkAssertWarn config.assertions config.warnings lib.id;
  imageOf =
    pod:
    {
      systemd = k8s.nodeImage;
      native = checked k8s.nativeImages.${pod.name};
      service = checked k8s.serviceImages.${pod.name};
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
      };
      builder = "${k8s.package}/bin/pod-roles";
      inherit (pkgs.stdenv.buildPlatform) system;
    };
in
{
  system.build.podRoles = {
    inherit pods tags;
    images = lib.mapAttrs (_: imageOf) pods;
    inventory = lib.mapAttrs (_: import ../../nix/inventory.nix { inherit config lib; }) imageOwners;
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
