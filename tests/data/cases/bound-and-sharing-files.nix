# The worker is bound to a unit of the main pod, and reads its uploads.
# expect: hard-dependency-across-pods BindsTo
# expect: shared-local-path /var/lib/shop/uploads
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services.web = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig = {
      ExecStart = "/bin/web";
      StateDirectory = "shop";
    };
  };
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    bindsTo = [ "web.service" ];
    serviceConfig.ExecStart = "/bin/worker --uploads /var/lib/shop/uploads";
  };
  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
    mainUnits = [ "web" ];
  };
}
