# The administrator's sshd stays on the machine.
# says: `sshd`, `sshd@`: only the administrator
# module: podSecurity = "restricted"
# not module: port = 22
{
  networking.hostName = "notes";
  system.stateVersion = "26.05";
  services.openssh.enable = true;
  services.nginx.enable = true;
  networking.firewall.allowedTCPPorts = [ 80 ];
}
