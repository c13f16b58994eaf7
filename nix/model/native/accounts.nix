# The users and groups of a pod: those that the node declares, and those of its own `DynamicUser=`.
# `./known-accounts.nix` says which of them its image shows.
{
  lib,
  syntax,
  accounts,
  readers,
  ...
}:
# The services of the whole node, as `./services.nix` gives them.
allServices:
let

  # The path of a shell leads through the system's profile, which most images do not have. /bin/sh
  # stands in only for a shell that runs any command: another, such as git-shell, confines its user.
  shellOf =
    hasProfile:
    { shell, ... }:
    if !lib.isDerivation shell then
      toString shell
    else if hasProfile then
      "/run/current-system/sw${shell.shellPath}"
    else if shell.shellPath == "/bin/nologin" then
      noLogin
    else if builtins.match "/bin/(a|ba|da|fi|k|mk|tc|z)?sh" shell.shellPath != null then
      "/bin/sh"
    else
      "${shell}${shell.shellPath}";
  noLogin = "/run/current-system/sw/bin/nologin";

  # The days from 1970-01-01 to a date. The year starts in March here, so a leap day is its last.
  daysTo =
    date:
    let
      part = at: lib.toIntBase10 (lib.elemAt (lib.splitString "-" date) at);
      months = part 0 * 12 + part 1 - 3;
      year = months / 12;
      daysInYear = (153 * lib.mod months 12 + 2) / 5 + part 2;
    in
    year * 365 + year / 4 - year / 100 + year / 400 + daysInYear - 719469;

  # No password matches `*` or `!`. A daemon that takes keys still refuses a user who is locked with
  # `!`, or has expired.
  shadowOf =
    name:
    let
      user = accounts.users.${name} or { };
      hash = lib.defaultTo (user.initialHashedPassword or null) (user.hashedPassword or null);
      password = if hash != null && lib.hasPrefix "!" hash then "!" else "*";
      expiry = lib.mapNullable daysTo (user.expires or null);
    in
    "${name}:${password}:1:::::${toString expiry}:";

  isName = name: name != null && builtins.match "[0-9]+|.*%.*" name == null;
  # Nix cannot tell whether the unit that a package ships has `DynamicUser=`.
  mayBeDynamic = service: service.isDynamic || !service.settings ? ExecStart;
  dynamicName =
    service: if service.user == "root" then syntax.prefixOf service.name else service.user;
  dynamicUsersOf =
    services:
    lib.filter (name: isName name && !accounts.users ? ${name}) (
      map dynamicName (lib.filter mayBeDynamic services)
    );
  dynamicGroupsOf =
    services:
    dynamicUsersOf services
    ++ lib.filter isName (lib.catAttrs "group" (lib.filter (it: it.isDynamic) services));
  socketGroupsOf = services: lib.remove null (lib.catAttrs "socketGroup" services);

  uidsWith = dynamic: lib.genAttrs dynamic accounts.ofName // accounts.uids;
  gidsWith = added: lib.genAttrs added accounts.ofName // accounts.gids;

  clashesIn =
    kind: field: ids:
    let
      isHashed = name: ids.${name} == accounts.ofName name;
      clash =
        id: sharers:
        let
          name = lib.findFirst isHashed null sharers;
        in
        lib.optional (lib.length sharers > 1 && name != null) {
          subject = name;
          message = "the ${kind}s ${
            lib.concatMapStringsSep " and " (it: "`${it}`") sharers
          } would both get the ${field} ${id}";
          remedy = "set `users.${kind}s.${lib.strings.escapeNixIdentifier name}.${field}`";
          option = [
            "users"
            "${kind}s"
            name
          ];
        };
    in
    lib.concatLists (
      lib.mapAttrsToList clash (builtins.groupBy (name: toString ids.${name}) (lib.attrNames ids))
    );
  allDynamicGroups = dynamicGroupsOf allServices;
  problems =
    clashesIn "user" "uid" (uidsWith (dynamicUsersOf allServices))
    ++ clashesIn "group" "gid" (
      gidsWith (allDynamicGroups ++ lib.catAttrs "name" (socketGroupsOf allServices))
    );
in
# `guests` run in other pods, and reach a socket of this one over a bridge.
pod: own: guests: narrow:
let
  services = own ++ guests;
  socketGroups = socketGroupsOf services;
  namedGroups = lib.concatMap (it: [ it.group ] ++ it.supplementaryGroups) services;
  uids = uidsWith (dynamicUsersOf services);
  groups = gidsWith (
    dynamicGroupsOf services
    ++ lib.intersectLists namedGroups allDynamicGroups
    ++ lib.catAttrs "name" socketGroups
  );

  # A container that is not root gets its groups from /etc/group alone, so those of
  # `SupplementaryGroups=` go there too.
  extraGroupsOf =
    name: group:
    let
      ofUser = lib.filter (service: service.user == name) services;
      joined = accounts.groupsOf name ++ lib.concatMap (service: service.supplementaryGroups) ofUser;
      all = [ group ] ++ joined ++ lib.catAttrs "group" ofUser;
      admits = it: lib.elem name it.users || lib.intersectLists it.groups all != [ ];
    in
    lib.uniqueStrings (
      lib.filter (it: groups ? ${it}) joined ++ lib.catAttrs "name" (lib.filter admits socketGroups)
    );

  needsHome =
    user:
    let
      needing = readers.runningAs user.name ++ readers.near user.home;
    in
    user.createHome
    && (readers.isUnclaimedFor pod needing && user.isSystemUser || readers.isIn pod needing);

  users = lib.mapAttrs (
    name: uid:
    let
      user = accounts.users.${name} or null;
      group = user.group or name;
    in
    {
      inherit uid group;
      extraGroups = extraGroupsOf name group;
      home = user.home or "/";
      homeMode = if user != null && needsHome user then user.homeMode else null;
      shell = if user == null then noLogin else shellOf (lib.any (it: it.facts.startsShells) own) user;
    }
  ) uids;
  shown = narrow { inherit users groups; };
in
{
  inherit users groups problems;
  homesOf = service: lib.optional (users ? ${service.user}) users.${service.user}.home;

  shown = shown // {
    passwd = lib.concatLines (
      lib.mapAttrsToList (
        name: user:
        "${name}:x:${toString user.uid}:${toString groups.${user.group}}::${user.home}:${user.shell}"
      ) shown.users
    );
    shadow = lib.concatLines (map shadowOf (lib.attrNames shown.users));
    group = lib.concatLines (
      lib.mapAttrsToList (
        name: gid:
        let
          members = lib.filterAttrs (_: user: lib.elem name user.extraGroups) shown.users;
        in
        "${name}:x:${toString gid}:${lib.concatStringsSep "," (lib.attrNames members)}"
      ) shown.groups
    );
  };
}
