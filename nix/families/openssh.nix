# OpenSSH's server. It stays on the machine if it is the administrator's alone. In the main pod, its
# host keys last.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (config.services) openssh;
  inherit (import ./helpers.nix lib) addresses;
  inherit (podRolesModel) names placement text;
  keys = map (key: text.plain key.path) openssh.hostKeys;

  usesPam = lib.defaultTo false openssh.settings.UsePAM;

  directories = lib.concatMap (it: it.servesSsh) (lib.attrValues podRoles.facts);
  # A user who is no person, or who may run one command only, logs in for an application.
  isForApplication =
    user:
    let
      inherit (user.openssh) authorizedKeys;
    in
    user.isSystemUser && user.uid != 0 && authorizedKeys.keys ++ authorizedKeys.keyFiles != [ ]
    || lib.any (key: text.matchesOf "command=" key != [ ]) authorizedKeys.keys
    || user.shell.shellPath or "" == "/bin/git-shell";
  served = lib.concatMap lib.attrValues (
    [ k8s.served.ports ] ++ lib.catAttrs "ports" (lib.attrValues podRoles.roles)
  );
  isNeeded =
    directories != [ ]
    || lib.any isForApplication (lib.attrValues podRolesModel.accounts.users)
    || text.matchesOf "ForceCommand|ChrootDirectory" openssh.extraConfig != [ ]
    || lib.any (it: lib.elem it.port openssh.ports) served
    || !lib.elem (placement.podOf daemon) [
      null
      placement.noPod
    ];
  daemon = if openssh.startWhenNeeded then "sshd@" else "sshd";
  forMachine =
    if isNeeded then
      null
    else
      "only the administrator seems to log in through it, and `kubectl exec` does that job. To keep it, serve its port";

  facts = {
    inherit forMachine;
    hostKeys = keys;
    checksPasswords = !usesPam;
    startsShells = true;
    writes = podRolesModel.accounts.homes;
    # A PAM service that is turned off would admit nobody, not even with a key.
    inNativePod = unit: {
      text =
        if usesPam && !config.security.pam.services.sshd.enable then
          lib.replaceStrings [ "/bin/sshd " ] [ "/bin/sshd -o UsePAM=no " ] unit
        else
          unit;
    };
    configuration = {
      home = directories;
      listen = lib.concatMap (addresses openssh.ports) (
        if openssh.listenAddresses == [ ] then
          [ { addr = "0.0.0.0"; } ]
        else
          lib.filter (line: line.addr != null) openssh.listenAddresses
      );
    };
    addressOptions.openssh = { inherit (openssh) listenAddresses; };
  };

  isListed =
    unit:
    lib.any (lib.elem unit) (
      lib.attrValues podRoles.units ++ lib.attrVals [ "mainUnits" "sharedUnits" "machineUnits" ] podRoles
    );

  # /etc is new in each container, so the keys go to the main volume. A role has none.
  hostKeys = "${names.STATE}/ssh-host-keys";
  isProvided =
    path:
    k8s.secretFiles ? ${path}
    || text.isIn (
      [
        names.STATE
        "/run"
        builtins.storeDir
      ]
      ++ lib.catAttrs "path" (lib.attrValues k8s.volumes)
    ) path
    || config.environment.etc ? ${lib.removePrefix "/etc/" path};
  generatedKeys = lib.filter (path: !isProvided path) keys;
  links =
    lib.genAttrs
      (lib.concatMap (path: [
        path
        "${path}.pub"
      ]) generatedKeys)
      (path: {
        L.argument = "${hostKeys}/${baseNameOf path}";
      });
in
{
  fediversity.podRoles.facts = lib.mkIf openssh.enable {
    ${daemon} = facts;
    # NixOS defines the template in either case.
    ${if openssh.startWhenNeeded then null else "sshd@"}.forMachine = forMachine;
    sshd-keygen = {
      forMachine = lib.mapNullable (_: "it makes the keys of the administrator's SSH server") forMachine;
      writes = lib.mkIf (generatedKeys != [ ]) { ${hostKeys} = "0755 root root"; };
    };
  };

  # NixOS starts sshd for each connection in a container, but the node was written for a machine.
  services.openssh.startWhenNeeded = lib.mkIf (
    podRoles.method == "k8s" && (isListed "sshd" || k8s.runtime == "native" && !isListed "sshd@")
  ) (lib.mkOverride 999 false);

  systemd.tmpfiles.settings.pod-ssh-host-keys = lib.mkIf (
    podRoles.method == "k8s" && openssh.generateHostKeys or openssh.enable && generatedKeys != [ ]
  ) (links // { ${hostKeys}.d.mode = "0755"; });
}
