# What a node gives under `system.build.podRoles`.
{
  config,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s;
  outputs = config.system.build.podRoles;
  inherit (podRolesModel) pods;

  # No image of a refused node evaluates. The node's image gets that from its toplevel.
  checked = lib.asserts.checkAssertWarn config.assertions config.warnings lib.id;
  imageOf =
    pod: if pod.kind == "systemd" then k8s.nodeImage else checked k8s.nativeImages.${pod.name};
  imageOwners = lib.filterAttrs (name: pod: pod.imageOf == name) pods;
  tags = lib.mapAttrs (_: pod: (imageOf pod).tag) imageOwners;

  render =
    what:
    import ../../nix/describe/render.nix {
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
    inventory = lib.mapAttrs (_: import ../../nix/image/inventory.nix podRolesModel) imageOwners;
    plan = render "plan";
    manifests = render "manifests";
    deployment = render "deployment";
    push = import ../../nix/image/push.nix {
      pkgs = pkgs.buildPackages;
      images = lib.mapAttrsToList (name: pod: {
        image = imageOf pod;
        reference = "${k8s.registry}/${pod.objectName}:${tags.${name}}";
      }) imageOwners;
    };
  };
}
