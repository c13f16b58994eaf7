# A forge needs sshd for Git.
# module: served.ports.ssh = { port = 22; }
# manifests: name: sshd
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.openssh.enable = true;
  services.forgejo.enable = true;
}
