# Makes the module of a family whose facts hold while `services.<name>.enable` is set. `factsOf` gives
# them by unit, or as a list of such sets. Its argument has `cfg`, `lib`, `pkgs` and `./helpers.nix`.
name: factsOf:
{
  config,
  options,
  lib,
  pkgs,
  ...
}:
let
  # Another nixpkgs may lack the module, or have only a hidden option of that name, which throws or
  # warns when it is read.
  enable = options.services.${name}.enable or { };
  isShown = lib.isString enable.visible or true || enable.visible or true;

  facts = factsOf (
    import ./helpers.nix lib
    // {
      inherit lib pkgs;
      cfg = config.services.${name};
    }
  );
in
{
  fediversity.podRoles.facts = lib.mkIf (isShown && enable.value or false) (
    lib.mkMerge (lib.toList facts)
  );
}
