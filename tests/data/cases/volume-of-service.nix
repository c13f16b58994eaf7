# The role of a modular service has volumes under the runtime `systemd` too.
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  system.services.app.process.argv = [ "/bin/app" ];
  fediversity.podRoles.roles.app.service = "app";
  fediversity.k8s.volumes.data = {
    path = "/srv/data";
    pods = [ "app" ];
    size = "1Gi";
  };
}
