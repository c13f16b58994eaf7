# The pod of a modular service mounts a volume only under the native runtime.
# expect: invalid-value no volumes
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
