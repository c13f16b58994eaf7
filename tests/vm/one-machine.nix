# Without `k8s-pod.nix`, one machine runs the units of every list and of every role.
{ pkgs }:
pkgs.testers.runNixOSTest {
  name = "one-machine";

  nodes.machine =
    { lib, probe, ... }:
    {
      imports = [
        ../../modules/pod-roles.nix
        ../scenarios/probe/split.nix
      ];
      _module.args = { inherit (pkgs) busybox; };
      networking.hostName = lib.mkForce "machine";

      # On one machine, the ports are the web server's.
      systemd.services.probe-worker.serviceConfig.ExecStart = lib.mkForce (
        toString (probe.command [ "idle" ])
      );
      system.services.probe-api.process.argv = probe.command [ "idle" ];
      fediversity.podRoles.roles.api.service = "probe-api";
    };

  testScript = ''
    for name in ["web", "writer", "movable", "worker", "other", "task@one", "shared", "api"]:
        machine.wait_for_unit(f"probe-{name}.service")

    machine.wait_for_file("/run/probe-timed")
    machine.wait_for_unit("probe-watching.path")
    machine.succeed("touch /run/probe-watched")
    machine.wait_for_file("/run/probe-watching")
    machine.wait_for_open_port(7000)
    machine.wait_until_succeeds("systemctl is-active probe-on-demand.service")

    machine.fail("grep -R POD_ROLE /etc/systemd/system/probe-*")
  '';
}
