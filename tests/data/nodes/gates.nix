# Each way in which a unit is defined or started.
{ lib, ... }:
{
  system.services.api.process.argv = [ "/bin/api" ];
  systemd = {
    services = {
      backup = {
        script = "true";
        startAt = "daily";
      };
      disks = {
        script = "true";
        startAt = "daily";
      };
      "echo@".script = "cat";
      forced = {
        script = "true";
        unitConfig = lib.mkForce { };
      };
      "job@".script = "true";
      "job@a".overrideStrategy = "asDropin";
      setup = {
        script = "true";
        startAt = "daily";
      };
      worker = {
        script = "true";
        unitConfig.ConditionEnvironment = "OWN=1";
      };
    };
    units."plain.service".text = "[Service]\nExecStart=/bin/true\n";
    timers.nightly.timerConfig.Unit = "worker.service";
    paths.inbox.pathConfig.Unit = "worker.service";
    sockets.control.socketConfig.Service = "worker.service";
    sockets.echo.socketConfig.Accept = true;
  };

  fediversity.podRoles = {
    roles.api.service = "api";
    roles.worker = { };
    units.worker = [
      "echo@"
      "worker"
    ];
    mainUnits = [
      "backup"
      "forced"
      "job@"
      "logrotate"
      "plain"
    ];
    sharedUnits = [ "setup" ];
    machineUnits = [ "disks" ];
  };
}
