# Makes a native pod from an unchanged NixOS configuration. docs/native.md says what it holds.
#
# The result is a function, so that what holds for the whole node is computed once. It takes a pod
# of `../pods.nix`. Nothing here reads the toplevel or the assertions.
{
  config,
  options,
  lib,
  pkgs,
}:
let
  names = import ../names.nix;

  node = {
    inherit
      config
      options
      lib
      pkgs
      ;
    origins = import ./origins.nix node;
    unitText = import ./unit-text.nix node;
    families = import ./families.nix node;
    units = import ./units.nix node;
    readers = import ./readers.nix node;
  };

  unitFilesOf = import ./unit-files.nix node;
  accountsOf = import ./accounts.nix node;
  tmpfilesOf = import ./tmpfiles.nix node;
  etcOf = import ./etc.nix node;
  programsOf = import ./programs.nix node;
  machineProblemsOf = import ./machine-problems.nix node;
in
pod:
let
  services = node.units.servicesNamed pod.units;
  unitFiles = unitFilesOf services pod.links.pulledIn;
  tmpfiles = tmpfilesOf services;
  accounts = accountsOf services (node.units.servicesNamed pod.links.guests);
  etc = etcOf services accounts;
  programs = programsOf services;

  # A modular service may write here with no directory of its own, under either runtime.
  scratch = lib.optionals (pod ? service) (
    map (name: "d /var/${name} 1777 - - -") [
      "cache"
      "lib"
      "log"
    ]
  );

  volumes = map (volume: volume.path) (lib.attrValues pod.volumes);
  isLasting =
    path:
    lib.hasPrefix "${names.STATE}/" "${path}/"
    && !lib.any (volume: lib.hasPrefix "${volume}/" "${path}/") volumes;
  usedPaths =
    lib.concatMap (service: service.paths ++ accounts.homesOf service) services
    ++ map (rule: rule.path) tmpfiles;
in
{
  # `NativePod` of `crates/pod-spec`.
  document = {
    inherit (config.networking) hostName;
    level = config.fediversity.k8s.podSecurity;
    inherit (unitFiles) units shipped;
    inherit (accounts) users groups;
    tmpfiles = scratch ++ map (rule: rule.line) tmpfiles ++ programs.tmpfiles ++ pod.links.tmpfiles;
    inherit (pod) files;
  };

  # The entries of the image, other than the document and `pod-init`.
  contents =
    etc.contents
    ++ programs.contents
    ++ lib.concatMap (it: it.contents) services
    ++ import ../files/image-contents.nix { inherit lib; } pod.files;

  # Where `kubectl exec` finds programs: where the pod's units do.
  inherit (unitFiles) path;

  # The files of the node's /etc that the image leaves to other pods.
  etcLeftOut = etc.leftOut;

  # What a native pod cannot do, as far as it lies outside the units' settings. Each has a
  # `subject`, a `message`, a `remedy` and the `option` that causes it.
  problems = accounts.problems ++ programs.problems ++ machineProblemsOf services volumes;

  # Whether the pod keeps something in /var/lib that is on none of its other volumes.
  keepsState = lib.any isLasting usedPaths || unitFiles.hasPersistentTimer;
}
