# The settings below `fediversity.k8s` that the tool gets: `Settings` of `src/node/settings.rs`.
#
# They are all that a user can set, but for packages, so a new option needs no edit here.
{ options, lib, ... }:
let
  isSetting =
    option:
    !(option.internal or false || option.readOnly or false || option.type.name or "" == "package");
  select =
    value: tree:
    if lib.isOption tree then
      value tree
    else
      lib.mapAttrs (_: select value) (lib.filterAttrs (_: it: !lib.isOption it || isSetting it) tree);
in
{
  values = select (option: option.value) options.fediversity.k8s;
  files = lib.concatLists (
    lib.collect lib.isList (select (option: option.files) options.fediversity.k8s)
  );
}
