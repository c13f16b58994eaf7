# A name leads to an address of the machine.
# says: connects to watch.vpn, which `networking.hosts` pins to 10.77.0.1
{
  networking = {
    hostName = "watch";
    wireguard.interfaces.wg0 = {
      ips = [ "10.77.0.1/24" ];
      privateKeyFile = "/var/lib/wg/key";
    };
    hosts."10.77.0.1" = [ "watch.vpn" ];
  };
  system.stateVersion = "26.05";
  services.prometheus = {
    enable = true;
    scrapeConfigs = [
      {
        job_name = "self";
        static_configs = [ { targets = [ "watch.vpn:9090" ]; } ];
      }
    ];
  };
}
