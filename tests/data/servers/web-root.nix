# nginx gets the directory to which its web root links.
# flags: --scale nginx=2 phpfpm-nextcloud=2
# module: pods = [ "main" "nginx" "phpfpm-nextcloud" ]
# not module: machineUnits
{
  networking.hostName = "cloud";
  system.stateVersion = "26.05";
  services.nextcloud = {
    enable = true;
    hostName = "cloud.example.org";
    database.createLocally = true;
    config = {
      dbtype = "pgsql";
      adminpassFile = "/run/secrets/nc-admin";
    };
  };
}
