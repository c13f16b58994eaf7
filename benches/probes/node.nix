# One pod of idle units. It serves a port, so its containers are probed as often as any are.
{ lib, busybox, ... }:
{
  networking.hostName = "idle";
  system.stateVersion = "26.05";
  systemd.services = lib.genAttrs (lib.genList (it: "idle-${toString it}") 40) (name: {
    wantedBy = [ "multi-user.target" ];
    serviceConfig = {
      DynamicUser = true;
      ExecStart = "${busybox}/bin/${if name == "idle-0" then "httpd -f -p 8080" else "sleep 86400"}";
    };
  });
  fediversity.k8s = {
    namespace = "benchmark";
    runtime = "native";
    podSecurity = "restricted";
    served.ports.http.port = 8080;
  };
}
