# Containers of another image, and an activation script. `containers.py` runs `split` on this node.
{
  vm = null;
  nodes.containers =
    { busybox, pkgs, ... }:
    let
      container = script: {
        image = "registry.example.org/tools:1";
        entrypoint = "sh";
        cmd = [
          "-ec"
          script
        ];
      };
    in
    {
      networking.hostName = "containers";
      system.stateVersion = "26.05";
      documentation.enable = false;
      fediversity.k8s = {
        namespace = "containers";
        served.ports.http.port = 80;
        secretFiles."/run/keys/board.env" = {
          secret = "board";
          key = "env";
        };
      };
      virtualisation.oci-containers.containers = {
        board =
          container ''
            cd /data
            test -e id || head -c 8 /dev/urandom | od -x > id
            until wget -q -O db http://db:5000/motto; do sleep 1; done
            echo "$GREETING $TOKEN" > variables
            exec httpd -f -p 80
          ''
          // {
            ports = [ "127.0.0.1:8090:80" ];
            volumes = [ "board:/data" ];
            environment.GREETING = "$(hello)";
            environmentFiles = [ "/run/keys/board.env" ];
            networks = [ "inner" ];
            user = "1234:1234";
          };
        db = container "exec httpd -f -p 5000 -h /texts" // {
          volumes = [ "${pkgs.writeText "motto" "from the store"}:/texts/motto:ro" ];
          networks = [ "inner" ];
        };
      };
      services.nginx = {
        enable = true;
        # The activation script must have run first.
        preStart = "test -e /srv/www/site/starts";
        virtualHosts.board.locations = {
          "/".proxyPass = "http://127.0.0.1:8090";
          "/site/".root = "/srv/www";
        };
      };
      system.activationScripts.site = ''
        false
        ${busybox}/bin/sleep 3
        mkdir -p /srv/www/site
        echo start >> /srv/www/site/starts
      '';
    };
}
