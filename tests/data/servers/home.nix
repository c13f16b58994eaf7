# A home server of eleven services. Three use PostgreSQL, and no two share files.
# flags: --apart
# not says: still finds
# not manifests: ReadWriteMany
# module: units.postgresql = [ "postgresql" "postgresql-setup" ];
# module: units.nginx = [ "nginx" ];
# module: units.miniflux = [ "miniflux" "miniflux-dbsetup" ];
# module: socket = "/run/postgresql/.s.PGSQL.5432"; pods = [ "forgejo" "miniflux" "paperless" ];
# module: socket = "/run/redis-paperless/redis.sock"; pods = [ "paperless" ];
# module: unit = "radicale"; port = 5232; pods = [ "nginx" ];
# module: served.ports.http = { port = 80; pod = "nginx"; };
{
  networking.hostName = "home";
  networking.firewall.allowedTCPPorts = [ 80 ];
  system.stateVersion = "26.05";
  services = {
    miniflux = {
      enable = true;
      adminCredentialsFile = "/run/secrets/miniflux";
    };
    forgejo = {
      enable = true;
      database.type = "postgres";
      settings.server.DISABLE_SSH = true;
    };
    paperless = {
      enable = true;
      database.createLocally = true;
    };
    vaultwarden = {
      enable = true;
      config.ROCKET_PORT = 8222;
    };
    radicale = {
      enable = true;
      settings = {
        server.hosts = [ "127.0.0.1:5232" ];
        auth.type = "denyall";
      };
    };
    uptime-kuma.enable = true;
    jellyfin.enable = true;
    navidrome.enable = true;
    nginx = {
      enable = true;
      virtualHosts =
        builtins.mapAttrs (_: port: { locations."/".proxyPass = "http://127.0.0.1:${toString port}"; })
          {
            "feeds.example.org" = 8080;
            "git.example.org" = 3000;
            "paper.example.org" = 28981;
            "vault.example.org" = 8222;
            "dav.example.org" = 5232;
            "up.example.org" = 3001;
            "films.example.org" = 8096;
            "music.example.org" = 4533;
          };
    };
  };
}
