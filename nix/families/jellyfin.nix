# Jellyfin. Its port stands in a file that it writes itself. `sqlite.nix` has its database.
{ options, lib, ... }:
let
  inherit (import ./helpers.nix { inherit options lib; }) ifEnabled;
in
{
  fediversity.podRoles.facts = ifEnabled "jellyfin" { jellyfin.ports = lib.mkDefault [ 8096 ]; };
}
