# The part of /etc that a pod's image holds.
{
  config,
  options,
  lib,
  text,
  syntax,
  names,
  origins,
  units,
  readers,
  ...
}:
let
  filesOf = origins.filesByName options.environment.etc;
  isBelow = directories: entry: lib.elem (lib.head (lib.splitString "/" entry.target)) directories;

  # Libraries read these on behalf of any program.
  isForAll = isBelow (
    [
      "gai.conf"
      "host.conf"
      "krb5.conf"
      "ldap.conf"
      "locale.conf"
      "localtime"
      "lsb-release"
      "mtab"
      "openldap"
      "os-release"
      "pki"
      "protocols"
      "services"
      "ssl"
      "zoneinfo"
    ]
    ++ lib.optional (config.fonts.packages != [ ]) "fonts"
  );
  # These serve a login or the machine, and many lead to the whole system.
  isForMachine = isBelow [
    "NetworkManager"
    "apparmor"
    "apparmor.d"
    "bash_logout"
    "bashrc"
    "cni"
    "containers"
    "dbus-1"
    "fish"
    "inputrc"
    "logrotate.conf"
    "modprobe.d"
    "nanorc"
    "nix"
    "pam.d"
    "polkit-1"
    "profile"
    "profiles"
    "sysctl.d"
    "systemd"
    "tmpfiles.d"
    "udev"
    "zprofile"
    "zshenv"
    "zshrc"
  ];

  # A shell of a user reads these.
  isForShells = isBelow [
    "bashrc"
    "inputrc"
    "profile"
    "profiles"
    "set-environment"
    "shells"
    "terminfo"
    "zshenv"
    "zprofile"
    "zshrc"
    "fish"
  ];

  # A client reads the configuration of its server too, as `mysql` does /etc/my.cnf.
  clientsOf =
    servers:
    lib.filter (
      service: lib.any (server: lib.elem server.unit (syntax.listIn service.settings [ "After" ])) servers
    ) units.all;

  # Such a pod may run the client of any module.
  mayReadAny =
    pod:
    pod.name == names.MAIN
    || lib.any (
      it: it.facts.runsApplications || it.facts.startsShells || !lib.any origins.isNixos it.files
    ) pod.members;

  entries = lib.mapAttrsToList (
    name: entry:
    let
      path = "/etc/${entry.target}";
      files = filesOf.${name};
      isPlatform = isForMachine entry || lib.all origins.isPlatform files;
      source = text.plain "${entry.source}";
      naming = readers.near path ++ lib.optionals (!isPlatform) (readers.near source);
      relatives = readers.ofModules files;
    in
    {
      inherit path entry isPlatform;
      isIn =
        pod:
        if isPlatform then
          isForAll entry || readers.isIn pod naming
        else
          isForAll entry
          ||
            readers.isUnclaimedFor pod naming
            && !readers.areOnMachine relatives
            && (relatives == [ ] || mayReadAny pod)
          || isBelow (lib.catAttrs "name" pod.members) entry
          || lib.all (lib.hasSuffix "/security/ca.nix") files
          || readers.isIn pod (naming ++ relatives ++ clientsOf relatives);
    }
  ) (lib.filterAttrs (_: entry: entry.enable) config.environment.etc);

  # The configuration of the SSH client includes a file of systemd, for hosts that are local VMs.
  withoutSystemd =
    content:
    let
      line = "Include ${config.systemd.package}/lib/systemd/ssh_config.d/20-systemd-ssh-proxy.conf";
    in
    text.forgetting config.systemd.package (lib.replaceStrings [ line ] [ "" ] content);

  # Each revision of NixOS would otherwise restart every pod.
  withoutRevision =
    entry: content:
    if entry.target == "os-release" then
      lib.concatLines (
        lib.filter (it: it != "" && !text.matches "(BUILD_ID|IMAGE_VERSION)=.*" it) (
          lib.splitString "\n" content
        )
      )
    else
      content;

  contentOf =
    accounts:
    { entry, ... }:
    let
      source = "${entry.source}";
      isCopy = entry.mode != "symlink" && entry.mode != "direct-symlink";
      id =
        ids: name:
        if builtins.match "[+]?[0-9]+" name == null then
          ids.${name} or 0
        else
          lib.toInt (lib.removePrefix "+" name);
      access = lib.optionalAttrs isCopy {
        inherit (entry) mode;
        uid = id (lib.mapAttrs (_: user: user.uid) accounts.users) entry.user;
        gid = id accounts.groups entry.group;
      };
    in
    # Such a source only repeats the text.
    if entry.text != null && entry.source.text or null == entry.text then
      access // { text = withoutRevision entry (withoutSystemd entry.text); }
    else if isCopy && lib.hasPrefix "${builtins.storeDir}/" source then
      access // { copy = source; }
    else
      { symlink = lib.removeSuffix "/*" source; };

  pamOfRoot = import ./pam.nix { inherit lib; };
  ownFiles = accounts: {
    "/etc/passwd".text = accounts.shown.passwd;
    # It holds no hash, so all may read it. A daemon that could not would miss who is locked out.
    "/etc/shadow".text = accounts.shown.shadow;
    "/etc/group".text = accounts.shown.group;
    "/etc/nsswitch.conf".text = ''
      passwd: files
      group: files
      hosts: files dns
    '';
    "/etc/static".symlink = names.ETC;
  };
  machineId."/etc/machine-id".text = builtins.hashString "md5" config.networking.hostName + "\n";
  sudoOfRoot."/etc/sudoers" = {
    text = "root ALL=(ALL:ALL) SETENV: ALL\n";
    mode = "0440";
  };
in
pod: accounts:
{
  # The files of the node's PAM services that the pod has.
  pam,
  hasShells,
  hasSudo,
}:
let
  isForLogins =
    { entry, ... }:
    hasShells && isForShells entry
    || pam != { } && isBelow [ "login.defs" "pam" "security" "shells" ] entry
    || hasSudo && entry.target == "sudoers";
  split = lib.partition (it: it.isIn pod || isForLogins it) entries;
  ofNode = lib.listToAttrs (map (it: lib.nameValuePair it.path (contentOf accounts it)) split.right);
  files =
    machineId
    // ofNode
    // pamOfRoot
    // pam
    // lib.optionalAttrs (!hasSudo) sudoOfRoot
    // ownFiles accounts;
in
{
  contents = lib.mapAttrsToList (path: content: content // { inherit path; }) files;
  leftOut = lib.catAttrs "path" (lib.filter (it: !it.isPlatform) split.wrong);
}
