# Behind a proxy that ends TLS, the application of each web server sees HTTPS and the client's address.
let
  server = settings: { pkgs, ... }: {
    imports = [ settings ];
    security.acme.acceptTerms = true;
    fediversity.k8s = {
      served.ports.http.port = 80;
      ingress.web = {
        host = "example.org";
        port = "http";
        issuer = "letsencrypt";
      };
    };
    # It answers with the headers that it got.
    systemd.services.app = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig.ExecStart = "${pkgs.python3}/bin/python3 ${pkgs.writeText "app.py" ''
        import http.server
        class Echo(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                size = len(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.end_headers()
                self.wfile.write(f"{self.headers}size: {size}".lower().encode())
        http.server.HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()
      ''}";
    };
  };
  site = {
    enableACME = true;
    forceSSL = true;
    locations."/".proxyPass = "http://127.0.0.1:8000/";
  };
in
{
  name = "ingress";
  nodes = {
    nginx = server {
      services.nginx = {
        enable = true;
        recommendedProxySettings = true;
        clientMaxBodySize = "30m";
        commonHttpConfig = "add_header X-Frame-Options DENY;";
        virtualHosts."example.org" = site // {
          locations = site.locations // {
            "/inside".extraConfig = "allow 10.0.0.0/8; deny all;";
            "/php".return = "200 $https:$server_port";
          };
        };
      };
    };
    caddy = server {
      services.caddy = {
        enable = true;
        virtualHosts."example.org".extraConfig = ''
          tls admin@example.org
          reverse_proxy 127.0.0.1:8000
        '';
      };
    };
    httpd = server {
      services.httpd = {
        enable = true;
        extraModules = [
          "proxy"
          "proxy_http"
          "authz_host"
        ];
        virtualHosts."example.org" = site // {
          extraConfig = ''
            <Location /inside>
              Require ip 10.0.0.0/8
            </Location>
          '';
        };
      };
    };
  };

  testScript = ''
    proxy = "-H 'Host: example.org' -H 'X-Forwarded-Proto: https' -H 'X-Forwarded-For: 10.9.9.9, 203.0.113.7'"
    start_all()
    for machine in machines:
        machine.wait_for_open_port(8000)
        machine.wait_for_open_port(80)
        machine.fail("systemctl list-units | grep acme")
        # The pod's own address stands in for that of the proxy.
        curl = f"curl -sS {proxy} http://{machine.name}"
        seen = machine.succeed(f"head -c 20000000 /dev/zero | {curl}/ -H Expect: --data-binary @-")
        t.assertIn("x-forwarded-proto: https\n", seen)
        t.assertRegex(seen, "x-forwarded-for: .*203.0.113.7")
        t.assertIn("size: 20000000", seen)
        # Debian's Caddy is too old to match the client's address.
        if machine is not caddy:
            t.assertEqual(machine.succeed(f"{curl}/inside -o /dev/null -w '%{{http_code}}'"), "403")
    answer = nginx.succeed(f"curl -si {proxy} http://nginx/php")
    t.assertTrue(answer.endswith("on:443"), answer)
    t.assertEqual(answer.count("X-Frame-Options"), 1)
  '';
}
