# What the families are written with.
{ options, lib }:
rec {
  # `definitions`, if `services.<name>` is enabled. Another nixpkgs may lack the module, or have
  # only a hidden option in its place, which throws or warns when it is read.
  ifEnabled =
    name: definitions:
    let
      enable = options.services.${name}.enable or { };
      isShown = lib.isString enable.visible or true || enable.visible or true;
    in
    lib.mkIf (isShown && enable.value or false) definitions;

  # The definitions for a table that has a value for each name below `services`.
  forEnabled =
    table: define: lib.mkMerge (lib.mapAttrsToList (name: row: ifEnabled name (define name row)) table);

  once = reason: { runsOnce = lib.mkDefault reason; };
  # It is weaker than `once`, so the family of an application can overrule that of its runtime.
  scales.runsOnce = lib.mkOverride 1100 false;
}
