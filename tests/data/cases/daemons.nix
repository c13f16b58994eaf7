# These need the machine's disks and a tunnel device. In the main pod they fail and keep it unready.
# expect: needs-machine smartd
# expect: needs-machine tailscaled
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.smartd.enable = true;
  services.tailscale.enable = true;
  fediversity.podRoles.mainUnits = [
    "smartd"
    "tailscaled"
  ];
}
