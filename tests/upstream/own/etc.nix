# Stock modules that write to /etc, call a tool of systemd, or ask for a bus or a capability.
{
  name = "etc";
  nodes.machine = { pkgs, ... }: {
    services = {
      openldap.enable = true;
      dnsmasq = {
        enable = true;
        settings = {
          port = 5301;
          address = "/dnsmasq.test/192.0.2.1";
        };
      };
      unbound = {
        enable = true;
        enableRootTrustAnchor = false;
        settings.server = {
          port = 5302;
          local-data = ''"unbound.example. A 192.0.2.2"'';
        };
      };
      mosquitto = {
        enable = true;
        listeners = [
          {
            # The hash of "secret".
            users.h.hashedPassword = "$7$101$NuFCyc6ZFJkAVx+l$GnOyCRAQiKun2Tf3yu5RNWW3gI072iuUs2IDMMA1iJO2Xl+RRl9gspWSIuHU3QvxuLx8cguPLnlhq9ZL5g61oA==";
          }
        ];
      };
    };
    environment.systemPackages = [ pkgs.mosquitto ];
  };

  testScript = ''
    for unit in ("openldap", "dnsmasq", "unbound", "mosquitto"):
        machine.wait_for_unit(unit)
    machine.succeed("ldapsearch -x -H ldap://127.0.0.1 -s base -b ''' | grep 'result: 0'")
    machine.wait_until_succeeds("host -t A -p 5301 dnsmasq.test. 127.0.0.1 | grep 192.0.2.1")
    machine.succeed("host -t A -p 5302 unbound.example. 127.0.0.1 | grep 192.0.2.2")
    machine.succeed("mosquitto_pub -u h -P secret -t a -m b")
    machine.fail("mosquitto_pub -u h -P wrong -t a -m b")
    t.assertEqual(machine.succeed("stat -c '%a %U' /etc /var /tmp"), "755 root\n755 root\n1777 root\n")
  '';
}
