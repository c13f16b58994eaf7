# Logs are rotated, setuid wrappers work, and a unit finds the programs that it names.
{
  name = "upkeep";
  nodes = {
    web = { lib, pkgs, ... }: {
      services.nginx = {
        enable = true;
        virtualHosts.localhost.locations."/".return = "200 up";
      };
      services.logrotate = {
        enable = lib.mkForce true;
        settings.nginx.size = "10";
      };
      environment.systemPackages = [ pkgs.jq ];
      systemd.services.probe = {
        wantedBy = [ "multi-user.target" ];
        serviceConfig = {
          Type = "oneshot";
          RemainAfterExit = true;
          DynamicUser = true;
          AmbientCapabilities = "CAP_NET_RAW";
        };
        script = ''
          /run/current-system/sw/bin/jq -n '"jq runs"'
          ${pkgs.iputils}/bin/ping -c 1 127.0.0.1
          printf 'MESSAGE=through the journal\nSYSLOG_IDENTIFIER=probe\n' | ${pkgs.util-linux}/bin/logger --journald
          systemd-cat -t probe echo through systemd-cat >/dev/null
        '';
      };
    };
    jobs = { pkgs, ... }: {
      users.users.alice.isNormalUser = true;
      users.groups.helpers = { };
      services.cron.enable = true;
      services.postfix.enable = true;
      security.wrappers.helper = {
        source = "${pkgs.coreutils}/bin/id";
        setgid = true;
        owner = "root";
        group = "helpers";
      };
      systemd.services =
        let
          caller = settings: {
            wantedBy = [ "multi-user.target" ];
            serviceConfig = settings // {
              Type = "oneshot";
              RemainAfterExit = true;
              User = "alice";
              ExecStart = "/run/wrappers/bin/helper -gn";
            };
          };
        in
        {
          gains = caller { };
          confined = caller { NoNewPrivileges = true; };
        };
    };
  };

  testScript = ''
    web.wait_for_unit("probe")
    for text in ("jq runs", "1 received", "probe: through the journal", "probe: through systemd-cat"):
        web.wait_until_succeeds(f"journalctl -u probe | grep '{text}'")

    with subtest("nginx writes to a new file after the rotation, which its next pod does"):
        web.wait_until_succeeds("curl -f localhost/first")
        web.reboot()
        web.wait_until_succeeds("grep first /var/log/nginx/access.log.1")
        web.wait_until_succeeds("curl -f localhost/second && grep second /var/log/nginx/access.log")

    jobs.wait_for_unit("multi-user.target")
    jobs.succeed("journalctl -u gains | grep -x helpers", "journalctl -u confined | grep -x users")
    t.assertEqual(
        jobs.succeed("cd /run/wrappers/bin; stat -Lc '%a %U:%G' crontab postdrop"),
        "4511 root:root\n2511 root:postdrop\n",
    )
    jobs.succeed("echo 'Subject: hello' | su alice -c '/run/wrappers/bin/sendmail alice'")
    jobs.wait_until_succeeds("grep -r hello /var/spool/mail/")
    jobs.wait_for_unit("cron")
  '';
}
