# What the tool asks of an evaluated node. Images cost a whole toplevel, and only a sound node has
# them.
shortcuts: withImages: replacements: fingerprints: own:
let
  replaced = if replacements != [ ] && own.options ? fediversity then replacements else [ ];
  extended = modules: if modules == [ ] then own else own.extendModules { inherit modules; };
  quick = extended (replaced ++ [ shortcuts ]);
  # The shortcuts change the script of this unit, which the rules read if a list names it.
  describesWrappers =
    quick.config.system.build.podRoles.description.definitions.units or { }
    ? "suid-sgid-wrappers.service";
  node = if withImages || !own ? extendModules || describesWrappers then extended replaced else quick;
  outputs =
    node.config.system.build.podRoles
      or (throw "The node does not import pod-roles. Add `nixosModules.k8s-pod` of its flake to the node's modules.");
  hasImages = withImages && outputs.isSound;
in
{
  inherit (outputs) description;
  fingerprints = fingerprints (
    outputs.description.files
    ++ builtins.concatMap (unit: unit.files) (builtins.attrValues outputs.description.systemdServices)
  );
  tags = if hasImages then outputs.tags or { } else { };
  inventory = if hasImages then outputs.inventory or { } else { };
  images = builtins.mapAttrs (_: image: image.drvPath) (
    if hasImages then outputs.images or { } else { }
  );
}
