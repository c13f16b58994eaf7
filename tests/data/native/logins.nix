# A native pod with two daemons that check logins with PAM, and users whom NixOS keeps out.
{ pkgs, ... }:
let
  user = settings: settings // { isNormalUser = true; };
in
{
  networking.hostName = "logins";
  system.stateVersion = "26.05";
  fediversity.k8s.runtime = "native";

  services.openssh.enable = true;

  services.dovecot2 = {
    enable = true;
    enablePAM = true;
    settings = {
      dovecot_config_version = "2.4.1";
      dovecot_storage_version = "2.4.1";
    };
  };

  users.users = {
    alice = user { password = "right"; };
    blank = user { hashedPassword = ""; };
    locked = user { hashedPassword = "!$6$salt$hash"; };
    expired = user { expires = "2024-02-29"; };
    lasting = user { expires = "2400-01-08"; };
    confined = user { shell = pkgs.git; };
    daemon = {
      isSystemUser = true;
      group = "users";
    };
  };
}
