# What the tool asks of an evaluated node. Images cost a whole toplevel, and only a sound node has
# them.
withImages: replacements: fingerprints: own:
let
  node =
    if replacements != [ ] && own.options ? fediversity then
      own.extendModules { modules = replacements; }
    else
      own;
  outputs =
    node.config.system.build.podRoles
      or (throw "The node does not import pod-roles. Add `nixosModules.k8s-pod` of its flake to the node's modules.");
  hasImages = withImages && outputs.isSound;
in
{
  inherit (outputs) description;
  fingerprints = fingerprints (
    outputs.description.evaluation.files or [ ]
    ++ builtins.concatMap (unit: unit.files) (builtins.attrValues outputs.description.systemdServices)
  );
  tags = if hasImages then outputs.tags or { } else { };
  inventory = if hasImages then outputs.inventory or { } else { };
  images = builtins.mapAttrs (_: image: image.drvPath) (
    if hasImages then outputs.images or { } else { }
  );
}
