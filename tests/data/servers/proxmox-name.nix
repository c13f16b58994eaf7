# The line of the help for an empty host name works.
# manifests: name: myapp
{ lib, modulesPath, ... }:
{
  imports = [ (modulesPath + "/virtualisation/proxmox-lxc.nix") ];
  system.stateVersion = "26.05";
  networking.hostName = lib.mkOverride 49 "myapp";
  services.nginx.enable = true;
}
