# A route with no TLS leads to a site that only redirects.
# says: warning[redirect-loop]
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
  };
}
