# A copy of those files of the project that `../source.txt` lists, below one directory. The binary
# embeds the same ones, so a node gets the same derivations from the flake as from the command line.
{ lib }:
name: directory:
let
  patterns = map (lib.splitString "/") (lib.splitString "\n" (lib.fileContents ../source.txt));
  # A path is kept if it leads to a wanted one, or is inside one. `*` stands for any one part.
  agrees =
    parts: pattern: lib.all ({ fst, snd }: fst == snd || snd == "*") (lib.zipLists parts pattern);
  relative = lib.removePrefix "${toString ../..}/";
  # `build.rs` leaves out the same tests, and so the directories that hold nothing else.
  isTest = name: name == "tests" || name == "tests.rs";
  holdsOnlyTests =
    path: lib.all isTest (lib.attrNames (builtins.readDir (../.. + "/${relative path}")));
in
builtins.path {
  inherit name;
  path = directory;
  filter =
    path: type:
    lib.any (agrees (lib.splitString "/" (relative path))) patterns
    && !isTest (baseNameOf path)
    && !(type == "directory" && holdsOnlyTests path);
}
