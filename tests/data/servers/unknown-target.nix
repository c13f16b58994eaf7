# Nothing tells who listens where nginx proxies to.
# flags: --scale app=1
# says: warning[loopback-across-pods]
# says: facts.app.ports = [ 7001 ];
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.nginx.enable = true;
  services.nginx.virtualHosts.app.locations."/".proxyPass = "http://127.0.0.1:7001";
  systemd.services.app.serviceConfig = {
    ExecStart = "/bin/app";
    DynamicUser = true;
  };
}
