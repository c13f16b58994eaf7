# Daemons of which any number of copies can run. Their files and servers must still be shared.
{ options, lib, ... }:
let
  inherit (import ./helpers.nix { inherit options lib; }) forEnabled scales;

  # By the name of the module: its units.
  daemons = {
    gotenberg = [ "gotenberg" ];
    haproxy = [ "haproxy" ];
    httpd = [ "httpd" ];
    immich = [ "immich-machine-learning" ];
    lasuite-docs = [ "lasuite-docs-celery" ];
    lemmy = [ "lemmy-ui" ];
    netbox = [ "netbox-rq" ];
    nginx = [ "nginx" ];
    paperless = [ "paperless-task-queue" ];
    postgrest = [ "postgrest" ];
    pretalx = [ "pretalx-worker" ];
    pretix = [ "pretix-worker" ];
    tika = [ "tika" ];
  };
in
{
  fediversity.podRoles.facts = forEnabled daemons (_: units: lib.genAttrs units (_: scales));
}
