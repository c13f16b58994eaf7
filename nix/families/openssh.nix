# OpenSSH's server. In the main pod, its host keys last.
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
  inherit (podRolesModel) names text;
  keys = map (key: text.plain key.path) openssh.hostKeys;

  usesPam = lib.defaultTo false openssh.settings.UsePAM;

  facts = {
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
    configuration.listen = lib.concatMap (addresses openssh.ports) (
      if openssh.listenAddresses == [ ] then
        [ { addr = "0.0.0.0"; } ]
      else
        lib.filter (line: line.addr != null) openssh.listenAddresses
    );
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
    ${if openssh.startWhenNeeded then "sshd@" else "sshd"} = facts;
    sshd-keygen.writes = lib.mkIf (generatedKeys != [ ]) { ${hostKeys} = "0755 root root"; };
  };

  # NixOS starts sshd for each connection in a container, but the node was written for a machine.
  services.openssh.startWhenNeeded = lib.mkIf (
    podRoles.method == "k8s" && (isListed "sshd" || k8s.runtime == "native" && !isListed "sshd@")
  ) (lib.mkOverride 999 false);

  systemd.tmpfiles.settings.pod-ssh-host-keys = lib.mkIf (
    podRoles.method == "k8s" && openssh.generateHostKeys or openssh.enable && generatedKeys != [ ]
  ) (links // { ${hostKeys}.d.mode = "0755"; });
}
