# `--ingress` routes the public names, and not the site that is only for the VPN.
# flags: --ingress nginx --issuer letsencrypt
# manifests: cert-manager.io/cluster-issuer: letsencrypt
# manifests: secretName: node-www-example-org-tls
# manifests: proxy-body-size: "2g"
# module: host = "example.org"
# not module: intra.example.org
# not module: 0.0.0.0
# says: it is there for a certificate that the Ingress has now
# says: listens at 100.64.0.7
# not manifests: acme-
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  networking.firewall.allowedTCPPorts = [
    80
    443
  ];
  security.acme = {
    acceptTerms = true;
    certs."example.org" = {
      dnsProvider = "rfc2136";
      group = "nginx";
    };
  };
  services.nginx.enable = true;
  services.nginx.virtualHosts = {
    "www.example.org" = {
      serverAliases = [ "example.org" ];
      forceSSL = true;
      useACMEHost = "example.org";
      locations."/upload".extraConfig = "client_max_body_size 2g;";
    };
    "intra.example.org".listenAddresses = [ "100.64.0.7" ];
  };
}
