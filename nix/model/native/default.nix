# Makes a native pod from an unchanged NixOS configuration. docs/native.md says what it holds.
#
# The result is a function of a pod of `../pods.nix`, and so is that of each file here. What holds
# for the whole node is computed once, outside those functions.
{
  config,
  lib,
  text,
  names,
  files,
  ...
}@model:
let
  servicesOf = import ./services.nix model;
  unitFilesOf = import ./unit-files.nix model;
  accountsOf = import ./accounts.nix model (servicesOf model.units.all);
  tmpfilesOf = import ./tmpfiles.nix model;
  etcOf = import ./etc.nix model;
  programsOf = import ./programs.nix model;
  machineProblemsOf = import ./machine-problems.nix model;

  # A secret whose path lies in the read-only root is a link to its value in memory.
  # `SecretFile::in_memory` has the same rule.
  linkOfSecret =
    { path, ... }:
    lib.optional (!text.matches "/(run|var|tmp)/.*" path) {
      inherit path;
      symlink = "${names.MARKS}/secret${lib.replaceStrings [ "%" "/" ] [ "%25" "%2F" ] path}";
    };
in
pod:
let
  services = servicesOf pod.members;
  unitFiles = unitFilesOf services pod.links.pulledIn;
  tmpfiles = tmpfilesOf pod services;
  accounts = accountsOf pod services (servicesOf pod.links.guests);
  etc = etcOf pod accounts;
  programs = programsOf pod services;

  # A modular service may write here with no directory of its own.
  scratch = lib.optionals (pod.service != null) (
    map (name: "d /var/${name} 1777 - - -") [
      "cache"
      "lib"
      "log"
    ]
  );

  volumes = map (volume: volume.path) (lib.attrValues pod.volumes);
  isLasting = path: text.isBelow names.STATE path && !text.isIn volumes path;
  usedPaths =
    lib.concatMap (service: service.paths ++ accounts.homesOf service) services
    ++ map (rule: rule.path) tmpfiles;
in
{
  # `NativePod` of `runtime/pod-spec`.
  document = {
    inherit (config.networking) hostName;
    inherit (unitFiles) units shipped;
    inherit (accounts) users groups;
    tmpfiles = scratch ++ map (rule: rule.line) tmpfiles ++ programs.tmpfiles ++ pod.links.tmpfiles;
    inherit (pod) level files;
  };

  # The entries of the image, other than the document and `pod-init`.
  contents =
    etc.contents
    ++ programs.contents
    ++ lib.concatMap (it: it.contents) services
    ++ lib.concatMap linkOfSecret pod.files.secrets;

  # Where `kubectl exec` finds programs: where the pod's units do.
  inherit (unitFiles) path;

  # The files of the node's /etc that the image leaves to other pods.
  etcLeftOut = etc.leftOut;

  # All files that the machine has and this pod lacks on purpose, each with the reason. The tool can
  # read scripts that evaluation cannot, and reports a unit that needs one of these.
  withheld =
    lib.genAttrs etc.leftOut (_: "evaluation saw no unit of the pod use this file of `environment.etc`")
    // lib.genAttrs (map text.plain (files.withheldFrom pod)) (
      _: "evaluation saw no unit of the pod use this secret"
    );

  # What a native pod cannot do, as far as it lies outside the units' settings. Each has a
  # `subject`, a `message`, a `remedy` and the `option` that causes it.
  problems = accounts.problems ++ programs.problems ++ machineProblemsOf pod volumes;

  # Whether the pod keeps something in /var/lib that is on none of its other volumes.
  keepsState = lib.any isLasting usedPaths || unitFiles.hasPersistentTimer;
}
