# Units with the names of NixOS's own, and units that only a package ships.
{ lib, pkgs, ... }:
{
  imports = [ ../../../examples/web-worker/node.nix ];
  system.services.firewalld.process.argv = [ "/bin/mine" ];
  systemd = {
    services = {
      # The operator's own.
      audit.serviceConfig.ExecStart = "/bin/audit";
      logrotate.script = "upload-logs";
      network-link-mine.script = "true";
      "systemd-nspawn@web".wantedBy = [ "machines.target" ];
      # NixOS's, adjusted.
      firewall.serviceConfig.ExecStart = lib.mkForce "/bin/other-firewall";
      nscd.environment.A = "1";
      systemd-tmpfiles-clean.serviceConfig.Nice = 19;
      systemd-udev-settle.serviceConfig.ExecStart = [
        ""
        "/bin/true"
      ];
      # The first is a unit of the package. The second runs on another host.
      worker.wants = [
        "hello-helper.service"
        "postgresql.service"
      ];
    };
    units."nat.service".text = "[Service]\nExecStart=/bin/nat\n";

    packages = [ pkgs.hello ];
    targets = {
      multi-user.wants = [
        "greeter.service"
        "systemd-time-wait-sync.service"
      ];
      machines.wants = [ "systemd-nspawn@db.service" ];
      timers.wants = [ "sweep.timer" ];
    };
    sockets.listener.wantedBy = [ "sockets.target" ];
    timers.idle.timerConfig.OnCalendar = "daily";
  };
}
