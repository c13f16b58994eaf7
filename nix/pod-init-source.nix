# `pod-init` as a Cargo workspace of its own, cut out of the project's.
#
# Every image holds `pod-init`, so whatever changes this source changes every tag, and restarts every
# pod. It therefore has only the crates that `pod-init` uses, their part of the lock file, and no
# version of the project.
{ lib }:
let
  root = lib.importTOML ../Cargo.toml;
  version = "0.0.0";

  # Our own crates that `pod-init` is made of, each as its directory below `crates/`.
  directories = map (item: item.key) (
    builtins.genericClosure {
      startSet = [ { key = "pod-init"; } ];
      operator =
        { key }:
        map (dependency: { key = baseNameOf dependency.path; }) (
          lib.filter (dependency: dependency ? path) (lib.attrValues (dependenciesOf key))
        );
    }
  );
  manifestOf = directory: lib.importTOML (../crates + "/${directory}/Cargo.toml");
  nameOf = directory: (manifestOf directory).package.name;
  dependenciesOf = directory: (manifestOf directory).dependencies or { };

  # A manifest without what only tests, lints and registries read.
  trimmedManifest =
    directory:
    removeAttrs (manifestOf directory) [
      "bench"
      "dev-dependencies"
      "lints"
      "test"
    ]
    // {
      package = {
        name = nameOf directory;
        inherit version;
        inherit (root.workspace.package) edition;
        description = (manifestOf directory).package.description or "";
      };
      dependencies = lib.mapAttrs (
        _: dependency: if dependency ? path then removeAttrs dependency [ "version" ] else dependency
      ) (dependenciesOf directory);
    };

  # The lock file names a dependency as "NAME", or as "NAME VERSION" where it has several versions.
  lock = lib.importTOML ../Cargo.lock;
  lockedByName = builtins.groupBy (package: package.name) lock.package;
  locked =
    reference:
    let
      words = lib.splitString " " reference;
      fits = package: lib.length words == 1 || package.version == lib.elemAt words 1;
    in
    lib.head (lib.filter fits lockedByName.${lib.head words});
  directoryOf = lib.listToAttrs (map (key: lib.nameValuePair (nameOf key) key) directories);
  isOurs = package: !package ? source;
  versionOf = package: if isOurs package then version else package.version;
  idOf = package: "${package.name} ${versionOf package}";
  # For our own crates the lock file also lists what only their tests need.
  needsOf =
    package:
    let
      declared = lib.mapAttrsToList (name: dependency: dependency.package or name) (
        dependenciesOf directoryOf.${package.name}
      );
    in
    lib.filter (need: !isOurs package || lib.elem need.name declared) (
      map locked package.dependencies or [ ]
    );
  withKey = package: package // { key = idOf package; };
  packages = builtins.genericClosure {
    startSet = [ (withKey (locked "pod-init")) ];
    operator = package: map withKey (needsOf package);
  };
  lockEntry =
    package:
    removeAttrs package [ "key" ]
    // {
      version = versionOf package;
      dependencies = map idOf (needsOf package);
    };

  inherit (root.profile) release;
  workspace = {
    workspace = {
      members = [ "crates/*" ];
      resolver = "3";
    };
    profile.release = release // {
      package = lib.filterAttrs (
        name: _: lib.any (package: package.name == name) packages
      ) release.package;
    };
  };

  # Strings, numbers and booleans are the same in TOML as in JSON.
  assignments = lib.mapAttrsToList (key: value: "${builtins.toJSON key} = ${inline value}");
  inline =
    value:
    if lib.isAttrs value then
      "{ ${lib.concatStringsSep ", " (assignments value)} }"
    else if lib.isList value then
      "[ ${lib.concatMapStringsSep ", " inline value} ]"
    else
      builtins.toJSON value;
  toToml = table: lib.concatLines (assignments table);
in
{
  inherit version;

  # The directories of Rust code.
  code = import ./select-files.nix { inherit lib; } "pod-init-source" (
    map (directory: "crates/${directory}/src") directories
  );

  # The text of the files that complete them, by path.
  cargoFiles = {
    "Cargo.toml" = toToml workspace;
    "Cargo.lock" = toToml {
      inherit (lock) version;
      package = map lockEntry (lib.sortOn idOf packages);
    };
  }
  // lib.listToAttrs (
    map (key: lib.nameValuePair "crates/${key}/Cargo.toml" (toToml (trimmedManifest key))) directories
  );
}
