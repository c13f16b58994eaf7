# The files that define the option at `path`. The path may lead on into the option's value, as
# `[ "fileSystems" "/srv" ]` does.
{ options, lib }:
let
  search =
    tree: path:
    if lib.isOption tree then
      let
        defines = { value, ... }: path == [ ] || !lib.isAttrs value || value ? ${lib.head path};
      in
      map (definition: definition.file) (lib.filter defines tree.definitionsWithLocations)
    else if path == [ ] then
      [ ]
    else
      search (tree.${lib.head path} or { }) (lib.tail path);
in
search options
