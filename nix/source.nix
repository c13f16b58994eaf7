# The files that build the programs. The `pod-roles` binary embeds the same ones, so a node gets
# the same derivations from the flake as from the command line.
let
  wanted = builtins.concatLists (
    builtins.filter builtins.isList (builtins.split "([^\n]+)" (builtins.readFile ./source.txt))
  );
  root = toString ../.;
  isWithin =
    outer: inner: builtins.substring 0 (builtins.stringLength outer + 1) "${inner}/" == "${outer}/";
in
builtins.path {
  name = "pod-roles-source";
  path = ../.;
  filter =
    path: _:
    builtins.any (name: isWithin "${root}/${name}" path || isWithin path "${root}/${name}") wanted;
}
