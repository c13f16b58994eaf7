# PHP-FPM. The processes of a pool already share nothing but files and servers.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) scales;
  pools = config.services.phpfpm.pools or { };
in
{
  fediversity.podRoles.facts = lib.mkIf (pools != { }) (
    lib.mapAttrs' (name: _: lib.nameValuePair "phpfpm-${name}" scales) pools
  );
}
