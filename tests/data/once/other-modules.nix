# Data servers and applications on SQLite, with units that need their files and units that do not.
{
  networking.hostName = "many";
  system.stateVersion = "26.05";
  services = {
    etcd.enable = true;
    forgejo = {
      enable = true;
      dump.enable = true;
    };
    grafana = {
      enable = true;
      settings.security.secret_key = "not secret";
    };
    redis.servers.cache.enable = true;
    vaultwarden = {
      enable = true;
      backupDir = "/var/backup/vaultwarden";
    };
  };
}
