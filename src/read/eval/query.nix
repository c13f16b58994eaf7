# What the tool asks of an evaluated node. Images cost a whole toplevel, and only a sound node has
# them.
withImages: node:
let
  outputs =
    node.config.system.build.podRoles
      or (throw "The node does not import pod-roles. Add `nixosModules.k8s-pod` of its flake to the node's modules.");
  hasImages = withImages && outputs.isSound;
in
{
  inherit (outputs) description;
  tags = if hasImages then outputs.tags or { } else { };
  images = builtins.mapAttrs (_: image: image.drvPath) (
    if hasImages then outputs.images or { } else { }
  );
}
