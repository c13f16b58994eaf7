# What the units of a pod say about their users and directories.
{ config, lib }:
pod:
let
  readers = import ./readers.nix { inherit config lib; };
  units = map (name: {
    inherit name;
    settings = config.systemd.services.${name}.serviceConfig;
  }) (readers.unitsOf pod);

  split = import ./words.nix { inherit lib; };
  valueOf = unit: key: builtins.unsafeDiscardStringContext (toString unit.settings.${key} or "");
  words = unit: key: split.escaped (valueOf unit key);
  isDynamic =
    unit:
    lib.intersectLists (words unit "DynamicUser") [
      "1"
      "yes"
      "true"
      "on"
    ] != [ ];
  roots = {
    StateDirectory = "/var/lib";
    CacheDirectory = "/var/cache";
    LogsDirectory = "/var/log";
  };
  directoriesOf =
    unit:
    lib.concatLists (
      lib.mapAttrsToList (
        key: root:
        map (word: {
          inherit root;
          name = lib.removeSuffix "/" (lib.head (lib.splitString ":" word));
        }) (words unit key)
      ) roots
    );
  dynamicUnits = lib.filter isDynamic units;
in
{
  privateDirectories = lib.concatMap directoriesOf dynamicUnits;

  # systemd makes up these users. One with a specifier in its name is left to systemd.
  dynamicUsers = lib.filter (name: builtins.match "[[:alpha:]_][[:alnum:]_-]*" name != null) (
    map (unit: lib.head (words unit "User" ++ [ unit.name ])) dynamicUnits
  );

  # The directories that a unit needs and systemd does not make: `Written` of `crates/pod-spec`.
  written = lib.concatMap (
    unit:
    map
      (path: {
        inherit path;
        user = lib.head (words unit "User" ++ [ "root" ]);
      })
      (
        lib.filter (lib.hasPrefix "/") (
          split.literal (valueOf unit "ReadWritePaths") ++ [ (valueOf unit "WorkingDirectory") ]
        )
      )
  ) (lib.filter (unit: !isDynamic unit) units);
}
