# A container that no pod can run is named, and so is the proxy that leads to it.
# says: `podman-board`: its container asks for privileges
# says: which `podman-board` serves on the machine and in no pod
{
  networking.hostName = "board";
  system.stateVersion = "26.05";
  virtualisation.oci-containers.containers.board = {
    image = "registry.example.org/board:1";
    privileged = true;
    ports = [ "127.0.0.1:8090:80" ];
  };
  services.nginx = {
    enable = true;
    virtualHosts."board.example.org".locations."/".proxyPass = "http://127.0.0.1:8090";
  };
}
