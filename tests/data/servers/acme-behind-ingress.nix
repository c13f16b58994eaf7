# An Ingress that ends TLS takes the place of ACME and of the redirect.
# not module: port = 443
# not manifests: acme-
# manifests: router.tls
{
  networking.hostName = "web";
  system.stateVersion = "26.05";
  networking.firewall.allowedTCPPorts = [
    80
    443
  ];
  security.acme = {
    acceptTerms = true;
    defaults.email = "ops@example.org";
  };
  services.nginx = {
    enable = true;
    virtualHosts."example.org" = {
      enableACME = true;
      forceSSL = true;
    };
  };
  fediversity.k8s.ingress.web = {
    host = "example.org";
    port = "http";
    tlsSecret = "web";
  };
}
