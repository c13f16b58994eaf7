# A copy of those files of the project that `../source.txt` lists, below one directory. The binary
# embeds the same ones, so a node gets the same derivations from the flake as from the command line.
{ lib }:
name: directory:
let
  patterns = map (lib.splitString "/") (lib.splitString "\n" (lib.fileContents ../source.txt));
  # A path is kept if it leads to a wanted one, or is inside one. `*` stands for any one part.
  agrees =
    parts: pattern: lib.all ({ fst, snd }: fst == snd || snd == "*") (lib.zipLists parts pattern);
  partsOf = path: lib.splitString "/" (lib.removePrefix "${toString ../..}/" path);
  # `build.rs` leaves out the same ones.
  isTest =
    path:
    lib.elem (baseNameOf path) [
      "tests"
      "tests.rs"
    ];
in
builtins.path {
  inherit name;
  path = directory;
  filter = path: _: !isTest path && lib.any (agrees (partsOf path)) patterns;
}
