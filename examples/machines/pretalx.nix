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
}
