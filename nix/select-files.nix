# A copy of some files and directories of the project. In their names, `*` stands for any one part.
{ lib }:
name: names:
let
  patterns = map (lib.splitString "/") names;
  # A path is kept if it leads to a wanted one, or is inside one.
  agrees =
    parts: pattern: lib.all ({ fst, snd }: fst == snd || snd == "*") (lib.zipLists parts pattern);
  partsOf = path: lib.splitString "/" (lib.removePrefix "${toString ../.}/" path);
in
builtins.path {
  inherit name;
  path = ../.;
  filter = path: _: lib.any (agrees (partsOf path)) patterns;
}
