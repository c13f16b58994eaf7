# A range of ports is reported.
# says: UDP ports 50000-51000 of `livekit`
{
  networking.hostName = "calls";
  system.stateVersion = "26.05";
  services.livekit = {
    enable = true;
    openFirewall = true;
    keyFile = "/var/lib/calls/key";
  };
}
