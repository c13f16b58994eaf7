# A native pod needs neither the overlay of /etc nor sysusers, and a container of NixOS is out of reach.
# module: podSecurity = "restricted"
# says: connects to 192.168.100.11, which is in a network of the machine
# manifests: name: nginx
{
  networking.hostName = "node";
  system = {
    stateVersion = "26.05";
    etc.overlay.enable = true;
  };
  systemd.sysusers.enable = true;
  containers.wiki = {
    privateNetwork = true;
    hostAddress = "192.168.100.10";
    localAddress = "192.168.100.11";
    config.system.stateVersion = "26.05";
  };
  services.nginx = {
    enable = true;
    virtualHosts.wiki.locations."/".proxyPass = "http://192.168.100.11:3000";
  };
}
