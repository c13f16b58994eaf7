# One result of the tool for a described node, as a derivation. `what` is an argument of the hidden
# command `pod-roles render`.
{
  what,
  description,
  builder,
  system,
  units ? null,
}:
let
  named = builtins.concatMap (unit: unit.derivations) (
    builtins.attrValues description.evaluation.definitions.units
  );
  asFile = name: {
    inherit name;
    value.path = true;
  };
in
derivation {
  name = "pod-roles-${what}${if what == "plan" then ".json" else ""}";
  inherit builder system;
  args = [
    "render"
    what
    # The description names packages, but nothing here needs them built.
    (builtins.toFile "node.json" (builtins.unsafeDiscardStringContext (builtins.toJSON description)))
    "--output"
    (placeholder "out")
  ]
  ++ (if units == null then [ ] else [ "--units=${units}" ]);
  # The rules read scripts and configuration files from their derivations, and would judge otherwise
  # than `check` without them. This puts those into the sandbox, and builds none.
  derivations = builtins.appendContext "" (builtins.listToAttrs (map asFile named));
  preferLocalBuild = true;
}
