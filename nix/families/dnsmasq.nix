import ./family.nix "dnsmasq" (_: {
  dnsmasq.runsWithoutBus = true;
})
