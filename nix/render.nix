# One result of the tool for a described node, as a derivation. `what` is an argument of the hidden
# command `pod-roles render`.
{
  what,
  description,
  builder,
  system,
  units ? null,
}:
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
  preferLocalBuild = true;
}
