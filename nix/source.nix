# The files that build the tool, as ./source.txt lists them. The `pod-roles` binary embeds the same
# ones, so a node gets the same derivations from the flake as from the command line.
{ lib }:
let
  lines = lib.splitString "\n" (lib.fileContents ./source.txt);
in
import ./select-files.nix { inherit lib; } "pod-roles-source" lines
