# Two services really share files, on a cluster with no ReadWriteMany storage.
# flags: --apart --one-host
# module: path = "/var/lib/transmission"; pods = [ "navidrome" "transmission" ]; oneHost = true;
# not manifests: ReadWriteMany
# manifests: requiredDuringSchedulingIgnoredDuringExecution
{ pkgs, ... }:
{
  networking.hostName = "media";
  system.stateVersion = "26.05";
  services.transmission = {
    enable = true;
    package = pkgs.transmission_4;
  };
  services.navidrome = {
    enable = true;
    settings.MusicFolder = "/var/lib/transmission/Downloads";
  };
}
