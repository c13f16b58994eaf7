# The Ingress carries nginx's limit.
# manifests: nginx.ingress.kubernetes.io/proxy-body-size: "4g"
{
  networking.hostName = "uploads";
  system.stateVersion = "26.05";
  services.nginx = {
    enable = true;
    clientMaxBodySize = "4g";
  };
  fediversity.k8s = {
    runtime = "native";
    served.ports.http.port = 80;
    ingress.web = {
      host = "up.example.org";
      port = "http";
      className = "nginx";
    };
  };
}
