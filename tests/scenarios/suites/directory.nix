# The example of lldap, with Debian's slapd in the place of lldap, and a second pod with a reader.
{
  vm = null;
  nodes.directory =
    {
      busybox,
      config,
      debianRoot,
      lib,
      ...
    }:
    let
      program =
        name: command:
        import ../probe/script.nix {
          inherit busybox;
          inherit (config.nixpkgs.hostPlatform) system;
        } name command
        // {
          meta.mainProgram = name;
        };
    in
    {
      imports = [
        ../../../examples/lldap/node.nix
        ../apps/on-debian.nix
        ../apps/lldap-servers.nix
      ];
      debian.unitPrefixes = [ "lldap-publish-roles" ];
      systemd.services.probe-idle = {
        wantedBy = [ "multi-user.target" ];
        serviceConfig.ExecStart = "/usr/bin/sleep infinity";
      };

      fediversity = {
        lldap.package = program "slapd" "${busybox}/bin/sh ${../apps/slapd.sh} ${busybox} ${debianRoot}";
        podRoles = {
          services.lldap.companion = lib.mkForce (lib.getExe (program "companion" "${busybox}/bin/true"));
          roles.lldap.replicas = lib.mkForce 1;
          roles.other = { };
          units.other = [ "probe-idle" ];
        };
      };
    };
}
