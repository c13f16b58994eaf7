# The one index of which services rest on what: a secret, a file of /etc, a rule of tmpfiles or a
# mount. Each function gives records of `./units.nix`.
#
# A thing goes into the pods of its readers and no others, so that a change to it restarts no others.
{
  options,
  lib,
  text,
  syntax,
  origins,
  placement,
  accounts,
  units,
  ...
}:
let
  # To name one of these says nothing about what lies below it.
  commonDirectories = setOf [
    "/etc"
    "/home"
    "/nix"
    "/nix/store"
    "/run"
    "/srv"
    "/tmp"
    "/var"
    "/var/cache"
    "/var/empty"
    "/var/lib"
    "/var/log"
    "/var/run"
  ];
  setOf = paths: lib.genAttrs paths (_: true);

  # The path, and the directories above it.
  lineOf =
    path: lib.optionals (lib.hasPrefix "/" path && path != "/") ([ path ] ++ lineOf (dirOf path));
  indexes = lib.mapAttrs (_: unit: {
    named = setOf unit.paths;
    withParents = setOf (lib.concatMap lineOf unit.paths);
  }) units.byName;

  # Whether the service names the path, or something in it. `/run/db2` does not name `/run/db`.
  names =
    path:
    let
      normal = lib.replaceStrings [ "/var/run/" ] [ "/run/" ] path;
      # The index ends a path at a character such as `~`, so such a path is searched in the text.
      isIndexed = text.matches "[${syntax.pathCharacters}]*" path;
      spellings = lib.concatMapStringsSep "|" lib.escapeRegex [
        path
        (syntax.escape path)
      ];
    in
    unit:
    indexes.${unit.name}.withParents ? ${normal}
    || !isIndexed && text.matchesOf "(${spellings})([^[:alnum:]_.-]|$)" unit.mentions != [ ];

  filesOfUser = origins.filesByName options.users.users;
  shares = some: others: lib.any (it: lib.elem it others) some;
  where = test: lib.filter test units.all;
in
rec {
  inherit names;
  naming = path: where (names path);

  # Those, and the services that name a directory which holds the path.
  near =
    path:
    let
      holders = lib.filter (it: !commonDirectories ? ${it}) (lineOf path);
      namesPath = names path;
    in
    lib.optionals (!commonDirectories ? ${path}) (
      where (unit: namesPath unit || lib.any (it: indexes.${unit.name}.named ? ${it}) holders)
    );

  runningAs = user: where (unit: user != "root" && (unit.user == user || unit.worker.user == user));

  inGroup =
    group:
    let
      groupsOf =
        { worker, supplementaryGroups, ... }:
        [
          worker.group
          (accounts.users.${worker.user}.group or null)
        ]
        ++ supplementaryGroups
        ++ accounts.groupsOf worker.user;
    in
    where (unit: group != "root" && lib.elem group (groupsOf unit));

  # Those that name a secret file, and those to which its owner or its group gives it.
  ofSecret = secret: naming secret.path ++ runningAs secret.owner ++ inGroup secret.group;

  # The services that these modules of NixOS define, and those that run as one of their users.
  ofModules =
    allFiles:
    let
      files = lib.filter (file: origins.isNixos file && !origins.isPlatform file) allFiles;
    in
    where (unit: shares files (unit.files ++ filesOfUser.${unit.worker.user} or [ ]));

  # The names of those readers that a pod of `./pods.nix` runs.
  inPod =
    pod: found: lib.intersectLists (lib.catAttrs "name" found) (lib.catAttrs "name" pod.members);
  isIn = pod: found: inPod pod found != [ ];

  # Whether there are some, and no pod runs any of them.
  areOnMachine =
    found: found != [ ] && lib.all (it: placement.podOf it.name == placement.noPod) found;

  # A path may stand only in a file that evaluation cannot read. So a thing with no known reader goes
  # to each pod, except that of a modular service which is native only for being one, and that
  # of a data server.
  isUnclaimedFor = pod: found: found == [ ] && !pod.isSelfContained && !pod.isDataServer;
}
