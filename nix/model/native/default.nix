# Makes a native pod from an unchanged NixOS configuration. docs/native.md says what it holds.
#
# The result is a function of a pod of `../pods.nix`, and so is that of each file here. What holds
# for the whole node is computed once, outside those functions.
{
  config,
  lib,
  text,
  syntax,
  names,
  files,
  lasting,
  ...
}@model:
let
  logins = import ./logins.nix model;
  servicesOf = import ./services.nix model logins;
  unitFilesOf = import ./unit-files.nix model;
  accountsOf = import ./accounts.nix model (servicesOf model.units.all);
  knownAccountsOf = import ./known-accounts.nix model;
  tmpfilesOf = import ./tmpfiles.nix model;
  etcOf = import ./etc.nix model;
  wrappersOf = import ./wrappers.nix model;
  rotationsOf = import ./rotations.nix model;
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
  guests = servicesOf pod.links.guests;
  accounts = accountsOf pod services guests (
    knownAccountsOf pod {
      inherit services guests;
      texts =
        rules
        ++ map builtins.toJSON [
          pod.files
          rotations.document
          unitFiles.units
        ];
      # Evaluation cannot read the units that a package ships.
      needsAll =
        loginServices != [ ] || wrappers.setuid != [ ] || lib.any (it: !it.settings ? ExecStart) services;
    }
  );
  loginServices = logins.servicesOf pod;
  wrappers = wrappersOf pod services loginServices;
  # A wrapper such as sudo has a PAM service of its name.
  pam = logins.filesOf (lib.optionals (pod.level == "baseline") loginServices ++ wrappers.setuid);
  etc = etcOf pod accounts {
    inherit pam;
    hasShells = lib.any (it: it.facts.startsShells) services;
    hasSudo = lib.elem "sudo" wrappers.setuid;
  };
  rotations = rotationsOf pod services;
  programs = programsOf pod services;

  # A modular service may write here with no directory of its own.
  scratch = lib.optionals (pod.service != null) (
    map (name: "d /var/${name} 1777 - - -") [
      "cache"
      "lib"
      "log"
    ]
  );

  volumes = map (volume: model.mounts.targetOf volume.path) (lib.attrValues pod.volumes);
  isLasting = path: text.isBelow names.STATE path && !text.isIn volumes path;
  usedPaths =
    lib.concatMap (service: service.paths ++ accounts.homesOf service) services
    ++ map (rule: rule.path) tmpfiles
    ++ lib.attrNames ofUsers;

  # A role gets such a directory only on a volume, so that no user's files go with the pod.
  ofUsers =
    lib.filterAttrs (path: _: pod.name == names.MAIN || text.isIn volumes path) (
      lib.mergeAttrsList (map (it: it.facts.writes) services)
    )
    // lasting.homeOfRoot pod;

  rules =
    scratch
    ++ map (rule: rule.line) tmpfiles
    ++ lib.mapAttrsToList (path: access: "d ${builtins.toJSON (syntax.escape path)} ${access}") ofUsers
    ++ programs.tmpfiles
    ++ wrappers.tmpfiles
    ++ pod.links.tmpfiles;

  contents =
    etc.contents
    ++ programs.contents
    ++ rotations.contents
    ++ wrappers.contentsFor accounts
    ++ lib.concatMap (it: it.contents) services
    ++ lib.concatMap linkOfSecret pod.files.secrets;
  # A volume in /etc hides the image's files, and is filled from these.
  secondEtc = map (it: it // { path = names.ETC + lib.removePrefix "/etc" it.path; }) (
    lib.filter (it: lib.hasPrefix "/etc/" it.path) contents
  );
in
{
  # `NativePod` of `runtime/pod-spec`.
  document = {
    inherit (config.networking) hostName;
    inherit (unitFiles) units shipped;
    inherit (accounts.shown) users groups;
    tmpfiles = rules;
    rotations = rotations.document;
    hasSetuid = wrappers.setuid != [ ];
    inherit (pod) level files;
  };

  # The entries of the image, other than the document and `pod-init`.
  contents = contents ++ secondEtc;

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
  problems =
    accounts.problems
    ++ programs.problems
    ++ wrappers.problems
    ++ logins.problemsOf pod loginServices
    ++ machineProblemsOf pod volumes;

  # Whether the pod keeps something in /var/lib that is on none of its other volumes.
  keepsState = lib.any isLasting usedPaths || unitFiles.hasPersistentTimer;
}
