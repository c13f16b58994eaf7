# sshd and Dovecot check keys and passwords as on a machine, and what their users own lasts.
{ pkgs, ... }:
let
  keys = import <nixpkgs/nixos/tests/ssh-keys.nix> pkgs;
  user = settings: settings // { isNormalUser = true; };
  server = settings: {
    services.openssh = {
      enable = true;
    }
    // settings;
    environment.systemPackages = [ pkgs.sshpass ];
    users.users = {
      alice = user {
        password = "it's right";
        openssh.authorizedKeys.keys = [ keys.snakeOilPublicKey ];
      };
      # The hash of "filed".
      bob = user {
        hashedPasswordFile = toString (
          pkgs.writeText "hash" "$6$saltsalt$vAce3nARe4BU0/wMKrEZFUCoaZNMghhn1E4A9gPOm2gpzLSQ3U/tqIF8ZpaTDvxW821UgPiO4AKZ/ZSNhoDtN1\n"
        );
      };
      carol = user { };
      expired = user {
        password = "it's right";
        expires = "2024-02-29";
      };
    };
  };
in
{
  name = "logins";
  nodes = {
    daemon.imports = [
      (server { })
      {
        services.dovecot2 = {
          enable = true;
          enablePAM = true;
          settings = {
            dovecot_config_version = "2.4.1";
            dovecot_storage_version = "2.4.1";
            protocols.imap = true;
            mail_driver = "maildir";
            mail_path = "~/mail";
            auth_failure_delay = 0;
          };
        };
      }
    ];
    socket = server { startWhenNeeded = true; };
    nopam = { lib, ... }: {
      imports = [ (server { }) ];
      security.pam.services.sshd.enable = lib.mkForce false;
    };
  };

  testScript = ''
    import shlex
    ssh = "ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o NumberOfPasswordPrompts=1"
    by_key = f"install -m 600 ${keys.snakeOilPrivateKey} /tmp/key; {ssh} -o BatchMode=yes -i /tmp/key"

    def by_password(user, password):
        return f"sshpass -p {shlex.quote(password)} {ssh} -o PubkeyAuthentication=no {user}@localhost id -un"

    start_all()
    for machine in machines:
        machine.wait_for_open_port(22)
        t.assertEqual(machine.succeed(f"{by_key} alice@localhost 'echo kept > file; id -un'"), "alice\n")
        machine.fail(f"{by_key} bob@localhost true", by_password("alice", "wrong"))
    nopam.fail(by_password("alice", "it's right"))
    for machine in (daemon, socket):
        t.assertEqual(machine.succeed(by_password("alice", "it's right")), "alice\n")
        t.assertEqual(machine.succeed(by_password("bob", "filed")), "bob\n")
        machine.fail(by_password("carol", "any"), by_password("expired", "it's right"))
        machine.fail(f"{by_key} alice@localhost cat /etc/shadow")
        machine.succeed("journalctl | grep 'Accepted publickey for alice'")

    daemon.wait_for_open_port(143)
    daemon.succeed("curl -sS --user \"alice:it's right\" imap://localhost | grep INBOX")
    t.assertEqual(daemon.execute("curl -sS --user alice:wrong imap://localhost")[0], 67)

    scan = "ssh-keyscan localhost | grep -v '^#' | sort"
    host_keys = daemon.succeed(scan)
    daemon.reboot()
    daemon.wait_for_open_port(22)
    t.assertEqual(daemon.succeed(scan), host_keys)
    t.assertEqual(daemon.succeed(f"{by_key} alice@localhost 'cat file; ls -d mail'"), "kept\nmail\n")
  '';
}
