# A conference planner on one machine: nginx, Django, a Celery worker, Redis and PostgreSQL.
{
  networking.hostName = "talks";
  networking.firewall.allowedTCPPorts = [ 80 ];
  system.stateVersion = "26.05";

  services.pretalx = {
    enable = true;
    nginx.domain = "talks.example.org";
    settings.site.url = "http://talks.example.org";
  };
  # Redis holds the logins and the waiting jobs. Without this, a crash loses the newest of them.
  services.redis.servers.pretalx.appendOnly = true;
}
