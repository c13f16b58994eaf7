# The main claim takes the place of binds and links, and a backup of their source is told so.
# says: `backup` in the main pod names /nix/persist, which holds the files of /var/lib/postgresql only on the machine
# not module: volumes
# not manifests: /nix/persist
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  fileSystems."/var/lib/postgresql" = {
    device = "/nix/persist/postgresql";
    fsType = "none";
    options = [ "bind" ];
  };
  systemd.tmpfiles.rules = [
    "L /var/lib/backup - - - - /nix/persist/backup"
    "L+ /etc/nixos - - - - /nix/persist/nixos"
    "w /sys/kernel/mm/transparent_hugepage/enabled - - - - never"
    "d /home/ann/notes 0700 ann users"
  ];
  users.users.ann.isNormalUser = true;
  systemd.services.backup = {
    startAt = "daily";
    serviceConfig = {
      DynamicUser = true;
      StateDirectory = "backup";
      AmbientCapabilities = "CAP_DAC_READ_SEARCH";
    };
    script = "tar -cf /var/lib/backup/all.tar /nix/persist";
  };
}
