# A container gets a pod of its own, since it listens where nginx does.
# module: units.board = [ "podman-board" ]
# module: bridges.podman-board-8090
# manifests: image: "registry.example.org/board:1"
{
  networking.hostName = "board";
  system.stateVersion = "26.05";
  virtualisation.oci-containers.containers.board = {
    image = "registry.example.org/board:1";
    ports = [ "127.0.0.1:8090:80" ];
  };
  services.nginx = {
    enable = true;
    virtualHosts."board.example.org".locations."/".proxyPass = "http://127.0.0.1:8090";
  };
}
