# Tells which services rest on something that the node defines outside its units, such as a file of
# /etc or a rule of tmpfiles. The thing goes into the pods of these services and no others, so that
# a change to it restarts no others. If no service is known to rest on it, every pod gets it.
{
  options,
  lib,
  origins,
  units,
  ...
}:
let
  # To name one of these says nothing about what lies below it.
  commonDirectories = lib.genAttrs [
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
  ] (_: true);

  # The path, and the directories above it.
  lineOf =
    path:
    if !lib.hasPrefix "/" path || path == "/" || commonDirectories ? ${path} then
      [ ]
    else
      [ path ] ++ lineOf (dirOf path);
  setOf = paths: lib.genAttrs paths (_: true);
  indexes = lib.listToAttrs (
    map (service: {
      inherit (service) name;
      value = {
        named = setOf service.paths;
        withParents = setOf (lib.concatMap lineOf service.paths);
      };
    }) units.services
  );

  # Whether the service names the path, something in it, or a directory that holds it.
  names =
    path:
    let
      line = lineOf path;
    in
    service:
    let
      index = indexes.${service.name};
    in
    index.withParents ? ${path} || lib.any (it: index.named ? ${it}) line;

  filesOfUser = origins.filesByName options.users.users;
  shares = some: others: lib.any (it: lib.elem it others) some;
in
{
  inherit names;
  naming = path: lib.filter (names path) units.services;
  runningAs = user: lib.filter (service: user != "root" && service.user == user) units.services;

  # The services that these modules of NixOS define, and those that run as one of their users.
  ofModules =
    allFiles:
    let
      files = lib.filter (file: origins.isNixos file && !origins.isPlatform file) allFiles;
    in
    lib.filter (
      service: shares files (service.files ++ filesOfUser.${service.user} or [ ])
    ) units.services;

  # Whether one of the readers is among the services of a pod.
  isIn = services: readers: shares (lib.catAttrs "name" readers) (lib.catAttrs "name" services);
}
