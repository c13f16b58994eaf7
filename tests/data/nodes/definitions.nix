# A node with one case of each thing that `nix/model/definitions.nix` must carry.
{ lib, pkgs, ... }:
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  boot.loader.grub.enable = false;
  fileSystems."/".fsType = "tmpfs";

  systemd = {
    services = {
      web = {
        script = "echo secret > /run/web/token; exec serve";
        serviceConfig.RuntimeDirectory = "web";
        aliases = [ "www.service" ];
      };
      wbe.serviceConfig.Restart = "always";
      job = {
        bindsTo = [ "www.service" ];
        preStart = "cat /run/web/token";
        serviceConfig.ExecStart = "${pkgs.coreutils}/bin/true \\\n --peer=http://localhost:81";
        # Only the winning definition counts.
        environment.DATA = "/var/lib/overridden";
      };
      "sync@".serviceConfig = {
        ExecStart = "/bin/sync";
        StateDirectory = "sync-%i";
      };
      "sync@mail".startAt = "daily";
      generated.overrideStrategy = "asDropin";
    };
    sockets.web.listenStreams = [ "81" ];
    units."admin.socket".text = ''
      [Socket]
      ListenStream=82
      Service=web.service
    '';
  };
  imports = [ { systemd.services.job.environment.DATA = lib.mkForce "/tmp/data"; } ];

  fediversity.podRoles = {
    roles.work.replicas = 2;
    units.work = [
      "job"
      "sync@"
    ];
    mainUnits = [
      "generated"
      "wbe"
      "web"
    ];
  };
}
