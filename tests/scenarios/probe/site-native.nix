# The web site as native pods, each with a check of its application.
{ lib, ... }:
{
  imports = [ ./site-pods.nix ];
  services.nginx.virtualHosts.health = {
    listen = lib.singleton {
      addr = "127.0.0.1";
      port = 8099;
    };
    locations."/".extraConfig = "if (-f /run/nginx/ill) { return 500; } return 200;";
  };
  fediversity.k8s = {
    runtime = lib.mkDefault "native";
    podSecurity = lib.mkDefault "restricted";
    pods.worker.health = {
      port = 8080;
      path = "/level";
    };
    pods.main.health.port = 8099;
  };
}
