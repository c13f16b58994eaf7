# What only the options of a NixOS module can tell about its units. Each other module here is the
# family of one such module, and sets `fediversity.podRoles.facts`. docs/architecture.md says how to
# add one.
let
  isFamily = name: builtins.match "(default|family|helpers)[.]nix|.*[.]json" name == null;
in
{
  imports = map (name: ./. + "/${name}") (
    builtins.filter isFamily (builtins.attrNames (builtins.readDir ./.))
  );
}
