# Evaluation cannot read the worker's script, so only the main pod gets the file that it reads.
# expect: missing-file /etc/shop.conf
{ pkgs, ... }:
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  environment.etc."shop.conf".text = "a = 1";
  systemd.services = {
    web = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig.ExecStart = "/bin/web --config /etc/shop.conf";
    };
    worker = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig.ExecStart = "${pkgs.writeShellScript "worker" "exec /bin/worker --config /etc/shop.conf"} --quiet";
    };
  };
  fediversity = {
    k8s.runtime = "native";
    podRoles = {
      roles.worker = { };
      units.worker = [ "worker" ];
      mainUnits = [ "web" ];
    };
  };
}
