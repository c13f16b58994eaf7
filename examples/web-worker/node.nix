# A web server in the main pod, and workers that scale on their own.
{ pkgs, ... }:
{
  networking.hostName = "shop";
  networking.firewall.allowedTCPPorts = [ 8080 ];
  system.stateVersion = "26.05";

  systemd.services = {
    web = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig = {
        ExecStart = "${pkgs.busybox}/bin/httpd -f -p 8080 -h /var/lib/web";
        DynamicUser = true;
        StateDirectory = "web";
      };
    };

    stock = {
      startAt = "minutely";
      after = [ "web.service" ];
      script = "date > /var/lib/web/index.html";
    };

    worker = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig.DynamicUser = true;
      # `shop` is the Service of the main pod.
      script = ''
        while sleep 10; do
          ${pkgs.busybox}/bin/wget -q -O - http://shop:8080/ || true
        done
      '';
    };
  };

  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
    mainUnits = [
      "web"
      "stock"
    ];
  };

  fediversity.k8s.served.ports.http.port = 8080;
}
