# A port of the VPN is served, and closed to the sources of the others.
# module: served.ports.http = { port = 80; sources = { }; }
{
  networking.hostName = "intranet";
  system.stateVersion = "26.05";
  services.tailscale.enable = true;
  networking.firewall.trustedInterfaces = [ "tailscale0" ];
  services.nginx = {
    enable = true;
    virtualHosts."intra.example.org".locations."/".return = "204";
  };
}
