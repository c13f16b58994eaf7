# Requests, lists and modular services agree.
{
  node,
  each,
  refuse,
  ...
}:
let
  requested =
    name: units:
    refuse (units != [ ] && !node.roles ? ${name}) "role-without-request" name
      "The role `${name}` has units, but nothing requests it, so no pod would run them. Set `roles.${name}`, or move the units to another list.";

  isDisabled = unit: !node.systemdServices.${unit}.enable or true;

  runsSomething =
    name: role:
    let
      units = node.units.${name} or [ ];
      others = builtins.filter (unit: !builtins.elem unit node.modularServices.${role.service}) units;
    in
    if role.service == null then
      refuse (units == [ ]) "role-without-units" name
        "The role `${name}` has no units and no service, so its pods would do nothing. Set `units.${name}` or `roles.${name}.service`."
      ++
        refuse (units != [ ] && builtins.all isDisabled units) "role-without-units" name
          "Every unit of the role `${name}` is disabled, so its pods would do nothing. Enable one, or remove the role."
    else if !node.modularServices ? ${role.service} then
      refuse true "unknown-service" name
        "The role `${name}` runs `${role.service}`, which is not a modular service of the node. Use a name of `system.services`."
    else
      refuse (others != [ ]) "service-role-with-units" name
        "The role `${name}` runs the service `${role.service}` with no systemd, so it cannot run ${builtins.concatStringsSep ", " others}. Move those units to another list.";

  companion =
    name: role:
    let
      needs =
        broken: what:
        refuse broken "invalid-companion" name
          "The companion of the role `${name}` needs ${what}, or turn `companion` off.";
    in
    if !role.companion then
      [ ]
    else if role.service == null then
      needs true "a service. Set `roles.${name}.service`"
    else
      needs (role.secrets == { }) "secrets. Set `roles.${name}.secrets`"
      ++ needs (
        (node.services.${role.service}.companion or null) == null
      ) "a program. Set `services.${role.service}.companion`";

  extendsAService =
    name: _:
    refuse (!node.modularServices ? ${name}) "unknown-service" name
      "`services.${name}` extends the image of a modular service that the node does not have. Use a name of `system.services`.";
in
each node.units requested
++ each node.roles (name: role: runsSomething name role ++ companion name role)
++ each node.services extendsAService
