# No pod has the machine's address.
# expect: needs-machine 192.0.2.7
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.redis.servers.app = {
    enable = true;
    bind = "192.0.2.7";
    port = 6379;
  };
}
