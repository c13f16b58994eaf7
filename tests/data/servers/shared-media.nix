# Two services really share files, on a cluster with no ReadWriteMany storage.
# flags: --apart --one-host
# module: path = "/var/lib/pretalx"; pods = [ "nginx" "pretalx" ]; oneHost = true;
# not manifests: ReadWriteMany
# manifests: requiredDuringSchedulingIgnoredDuringExecution
{
  networking.hostName = "talks";
  system.stateVersion = "26.05";
  services.pretalx = {
    enable = true;
    nginx.domain = "talks.example.org";
  };
}
