# The users as whom some units run, each with its `uid`, `gid` and `groups`. The result is a function
# of names of `systemd.services`.
{ config, lib }:
let
  stable = import ../stable-ids.nix { inherit config lib; };
  numberIn =
    ids: name:
    if builtins.match "[0-9]+" name != null then
      lib.toIntBase10 name
    else
      ids.${name} or (stable.ofName name);
  words = value: lib.remove "" (lib.splitString " " (toString value));

  identity =
    unit:
    let
      settings = config.systemd.services.${unit}.serviceConfig;
      # The master of a PHP-FPM pool is root, but only its workers connect.
      pool =
        lib.optionalAttrs (lib.hasPrefix "phpfpm-" unit)
          config.services.phpfpm.pools.${lib.removePrefix "phpfpm-" unit}.settings or { };
      isDynamic = lib.elem (toString settings.DynamicUser or "") [
        "1"
        "yes"
        "true"
        "on"
      ];
      made = if isDynamic then lib.head (lib.splitString "@" unit) else "root";
      user = lib.head (words pool.user or "" ++ words settings.User or "" ++ [ made ]);
      declared = lib.findFirst (it: it.name == user) { } (lib.attrValues config.users.users);
      joined = lib.filter (it: lib.elem user it.members) (lib.attrValues config.users.groups);
    in
    {
      uid = numberIn stable.users user;
      gid = numberIn stable.groups (
        lib.head (words pool.group or "" ++ words settings.Group or "" ++ [ (declared.group or user) ])
      );
      groups = map (numberIn stable.groups) (
        lib.catAttrs "name" joined ++ words settings.SupplementaryGroups or ""
      );
    };

  merged =
    same: lib.head same // { groups = lib.unique (lib.concatMap (it: [ it.gid ] ++ it.groups) same); };
in
units:
map merged (
  lib.attrValues (
    builtins.groupBy (it: toString it.uid) (
      map identity (lib.filter (unit: config.systemd.services.${unit}.enable or false) units)
    )
  )
)
