# The example of authelia, which holds that of lldap. Only the addresses of the servers change.
{
  nodes.identity =
    { lib, ... }:
    {
      imports = [
        ../../../examples/authelia/node.nix
        ../apps/lldap-servers.nix
      ];
      fediversity.authelia.settings = {
        storage.postgres.tls = lib.mkForce null;
        notifier.disable_startup_check = true;
        ntp.disable_startup_check = true;
      };
    };

  machine =
    { pkgs, ... }:
    {
      environment.systemPackages = [
        pkgs.openldap
        pkgs.curl
      ];
    };
}
