# What the node's own modules ask of the machine, and a native pod would leave undone.
{
  config,
  options,
  lib,
  origins,
  readers,
  ...
}:
let
  isOwn = file: !origins.isPlatform (toString file);

  # The entries of an option that is a set, as far as the node's own modules define them.
  ownEntries =
    path: problemOf:
    lib.concatLists (
      lib.mapAttrsToList (
        name: files:
        let
          entries = lib.getAttrFromPath path config;
        in
        lib.optionals (lib.any isOwn files && entries ? ${name}) (
          map (
            problem:
            {
              subject = name;
              option = path ++ [ name ];
              readers = readers.ofModules files;
            }
            // problem
          ) (problemOf name entries.${name})
        )
      ) (origins.filesByName (lib.getAttrFromPath path options))
    );

  # A module may add only a dependency to a script of NixOS, as agenix does to `users`.
  addsText =
    name:
    lib.any (
      { file, value }: isOwn file && value ? ${name} && hasText value.${name}
    ) options.system.activationScripts.definitionsWithLocations;
  hasText =
    script:
    !lib.isAttrs script
    || script ? text
    || lib.any hasText (script.contents or (lib.optional (script ? content) script.content));

  activationScripts = ownEntries [ "system" "activationScripts" ] (
    name: script:
    lib.optional (!origins.decrypts name && addsText name && lib.trim (script.text or script) != "") {
      message = "the activation script `${name}` would not run, since a native pod boots no system";
      remedy = "move its work into a unit or into `systemd.tmpfiles.rules`";
    }
  );

  wrappers = ownEntries [ "security" "wrappers" ] (
    name: wrapper:
    lib.optional (wrapper.enable && (wrapper.setuid || wrapper.setgid || wrapper.capabilities != "")) {
      message = "the setuid wrapper `${name}` would not work, since no program in a container gains rights";
      remedy = "turn it off with `security.wrappers.${lib.strings.escapeNixIdentifier name}.enable = lib.mkForce false;` if no unit runs it";
    }
  );

  # Only a module's own services are known to use its PAM service.
  logins = lib.filter (problem: problem.readers != [ ]) (
    ownEntries [ "security" "pam" "services" ] (
      name: service:
      lib.optional (service.enable or true) {
        message = "the PAM service `${name}` would admit nobody, since an image holds no passwords or login sessions";
        remedy = "have the daemon check logins against keys or a password file of its own, in place of PAM";
      }
    )
  );

  shippedRules = lib.concatMap (
    { file, value }:
    map (package: rec {
      subject = lib.getName package;
      message = "the package `${subject}` ships rules of tmpfiles, which evaluation cannot read";
      remedy = "copy them into `systemd.tmpfiles.rules` and drop the package from `systemd.tmpfiles.packages`";
      option = [
        "systemd"
        "tmpfiles"
        "packages"
      ];
      readers = readersOfModule file;
    }) (lib.optionals (isOwn file) value)
  ) (import ../definitions.nix options.systemd.tmpfiles.packages);
  readersOfModule = file: readers.ofModules [ (toString file) ];

  # A disk only holds files, and `state-off-volume` tells of those. Other mounts bring files along.
  bringsFiles =
    type: mountOptions:
    lib.any (it: it == "bind" || it == "rbind") mountOptions
    ||
      builtins.match "nfs.*|cifs|smb.*|ceph|glusterfs|9p|virtiofs|overlay|fuse.*|.*fs[.].*" type != null;
  mount = option: path: type: mountOptions: {
    inherit option path;
    subject = path;
    message = "nothing would be mounted at ${path}, since a container cannot mount";
    remedy = "give the pod a volume there, with `fediversity.k8s.volumes`";
    readers = lib.optionals (bringsFiles type mountOptions) (readers.naming path);
  };
  mounts = lib.filter (problem: problem.readers != [ ]) (
    lib.mapAttrsToList (name: it: mount [ "fileSystems" name ] it.mountPoint it.fsType it.options) (
      lib.filterAttrs (_: it: it.enable or true) config.fileSystems
    )
    ++ map (
      it: mount [ "systemd" "mounts" ] it.where it.type (lib.splitString "," it.options)
    ) config.systemd.mounts
  );

  problems = activationScripts ++ wrappers ++ logins ++ shippedRules ++ mounts;
in
services: volumes:
lib.filter (
  problem:
  (problem.readers == [ ] || readers.isIn services problem.readers)
  && !lib.elem (problem.path or null) volumes
) problems
