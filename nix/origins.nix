# Tells the definitions that NixOS makes by itself from those that the operator asked for.
{ options, lib }:
let
  # NixOS declares this option in `nixos/modules/misc/version.nix`.
  nixos = dirOf (dirOf (lib.head options.system.stateVersion.declarations));
  # These modules make units whose names and commands the operator chose.
  proxies = [
    "${nixos}/system/service/"
    "${nixos}/virtualisation/oci-containers.nix"
  ];
  isNixos =
    { file, ... }:
    let
      isIn = place: lib.hasPrefix place file;
    in
    isIn "${nixos}/" && !lib.any isIn proxies;
  merged =
    isWanted: option:
    option.type.merge option.loc (lib.filter isWanted option.definitionsWithLocations);
in
{
  # Each gives the value that an option would have with only those definitions.
  byNixos = merged isNixos;
  byOperator = merged (definition: !isNixos definition);
}
