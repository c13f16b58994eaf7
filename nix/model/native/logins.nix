# How the daemons of a pod check the logins of the node's users: with the node's own PAM services, and
# with its passwords. A pod with no such daemon has neither, and `./pam.nix` admits nobody there.
{
  config,
  options,
  lib,
  pkgs,
  text,
  syntax,
  names,
  origins,
  accounts,
  readers,
  ...
}:
let
  inherit (config.security) pam;

  # Only a module's own services are known to use its PAM service.
  ofDaemons = lib.filterAttrs (
    name: daemons: daemons != [ ] && pam.services.${name}.enable or false
  ) (lib.mapAttrs (_: readers.ofModules) (origins.filesByName options.security.pam.services));
  daemons = lib.catAttrs "name" (lib.concatLists (lib.attrValues ofDaemons));

  # These modules register a session with daemons of the machine.
  withoutMachine =
    rules:
    text.forgetting config.systemd.package (
      lib.concatLines (
        lib.filter (line: !text.matches ".*/pam_(systemd|systemd_home|lastlog2)[.]so.*" line) (
          lib.splitString "\n" rules
        )
      )
    );

  # The last of these options that a user has counts, as in NixOS.
  hashOf =
    user:
    let
      hash = value: "hash=${lib.escapeShellArg value}";
      plain =
        value:
        "hash=$(printf %s ${lib.escapeShellArg value} | ${pkgs.mkpasswd}/bin/mkpasswd --stdin --method=sha512crypt)";
      file = value: "hash=$(cat ${lib.escapeShellArg value}) || hash='!'";
      steps = [
        (lib.mapNullable hash user.initialHashedPassword)
        (lib.mapNullable plain user.initialPassword)
        (lib.mapNullable hash user.hashedPassword)
        (lib.mapNullable plain user.password)
        (lib.mapNullable file user.hashedPasswordFile)
      ];
    in
    map (step: "${lib.escapeShellArg user.name}) ${step} ;;") (lib.takeEnd 1 (lib.remove null steps));

  # A file of passwords may be a secret, so /etc/shadow is written when the daemon starts.
  writeShadow = pkgs.writeShellScript "write-shadow" ''
    set -eu
    PATH=${pkgs.coreutils}/bin
    draft=$(mktemp /etc/.shadow.XXXXXX)
    while IFS=: read -r name hash rest; do
      case $name in
        ${lib.concatLines (lib.concatMap hashOf (lib.attrValues accounts.users))}
      esac
      printf '%s:%s:%s\n' "$name" "$hash" "$rest"
    done <${names.ETC}/shadow >"$draft"
    chown root:shadow "$draft"
    chmod 0640 "$draft"
    mv "$draft" /etc/shadow
  '';
in
{
  # What the text of a unit gains.
  stepsOf =
    unit:
    syntax.dropIn (
      lib.optional (
        config.fediversity.k8s.podSecurity == "baseline"
        && (unit.facts.checksPasswords || lib.elem unit.name daemons)
      ) "ExecStartPre=+${writeShadow}"
    );

  servicesOf = pod: lib.attrNames (lib.filterAttrs (_: readers.isIn pod) ofDaemons);

  # The files of /etc for those of these names that are PAM services of the node.
  filesOf =
    services:
    lib.listToAttrs (
      map (
        name: lib.nameValuePair "/etc/pam.d/${name}" { text = withoutMachine pam.services.${name}.text; }
      ) (lib.filter (name: pam.services.${name}.enable or false) services)
    );

  problemsOf =
    pod: services:
    map (name: {
      subject = name;
      message = "the PAM service `${name}` would admit nobody, since only root can check a password";
      remedy = "allow root with `fediversity.k8s.podSecurity = \"baseline\";`, or have the daemon check logins against keys or a password file of its own";
      option = [
        "security"
        "pam"
        "services"
        name
      ];
    }) (lib.optionals (pod.level != "baseline") services);
}
