# The records of services as a native pod runs them: with their whole `text`, and read anew from it.
#
# A family may adapt that text, and add what it then rests on: `contents` of the image, lines of
# `tmpfiles`, and `socketGroup`, a group that exists only to admit clients to a socket.
{
  config,
  lib,
  syntax,
  placement,
  definitions,
  units,
  encrypted,
  ...
}:
# The result of `./logins.nix`.
logins:
let
  inherit (config) systemd;
  textOf = name: lib.defaultTo "" (systemd.units."${name}.service".text or null);

  inPod =
    name: unit:
    let
      definition = systemd.services.${name} or { };
      text =
        textOf name
        + logins.stepsOf unit
        + syntax.dropIn unit.facts.nativeSettings
        + definitions.additionsOfRole name definition.serviceConfig or { }
        # NixOS confines a service to a root that holds only its closure, and so does an image.
        + syntax.dropIn (
          lib.optional definition.confinement.enable or false "BindReadOnlyPaths=${builtins.storeDir}"
        );
      adapted = {
        inherit text;
        contents = [ ];
        tmpfiles = [ ];
        socketGroup = null;
      }
      // unit.facts.inNativePod text;
      template = placement.templateOf name;
      inherited = lib.optionalString (template != name) (textOf template);
    in
    unit // adapted // units.read name "${inherited}\n${adapted.text}";
  byName = lib.mapAttrs inPod units.byName;
in
members: map (unit: byName.${unit.name}) (lib.filter (unit: !encrypted.isStep unit.name) members)
