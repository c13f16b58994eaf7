# ACME runs in the pod, and only the ports with that type lead into the cluster.
# module: served.ports.http = { port = 80; }
# manifests: name: site-load-balancer
# manifests: externalTrafficPolicy: Local ports: - name: https port: 443 protocol: TCP targetPort: 443 selector
# manifests: name: acme-order-renew-www-example-org
{
  networking.hostName = "site";
  system.stateVersion = "26.05";
  networking.firewall.allowedTCPPorts = [
    80
    443
  ];
  fediversity.k8s.served.ports.https = {
    port = 443;
    type = "LoadBalancer";
  };
  security.acme = {
    acceptTerms = true;
    defaults.email = "admin@example.org";
  };
  services.nginx = {
    enable = true;
    virtualHosts."www.example.org" = {
      enableACME = true;
      forceSSL = true;
      locations."/".return = "204";
    };
  };
}
