# A machine with MariaDB, and a worker that logs in as the user of its process and writes rows.
{ config, pkgs, ... }:
{
  networking.hostName = "ledger";
  system.stateVersion = "26.05";

  users = {
    users.ledger = {
      isSystemUser = true;
      group = "ledger";
    };
    groups.ledger = { };
  };
  services.mysql = {
    enable = true;
    package = pkgs.mariadb;
    ensureDatabases = [ "ledger" ];
    ensureUsers = [
      {
        name = "ledger";
        ensurePermissions."ledger.*" = "ALL PRIVILEGES";
      }
    ];
  };
  systemd.services.ledger-worker = {
    wantedBy = [ "multi-user.target" ];
    requires = [ "mysql.service" ];
    after = [ "mysql.service" ];
    path = [ config.services.mysql.package ];
    environment.MYSQL_UNIX_PORT = "/run/mysqld/mysqld.sock";
    serviceConfig.User = "ledger";
    script = ''
      mariadb ledger --execute "create table if not exists logins (user text); insert into logins values (current_user())"
      exec sleep infinity
    '';
  };
}
