# A node with units of every kind in the main pod and in two roles of the node's image.
{ probe, ... }:
let
  inherit (probe) daemon unit;
  job = name: unit [ "mark" name ] { serviceConfig.Type = "oneshot"; };
in
{
  imports = [ ./base.nix ];

  networking.firewall.allowedTCPPorts = [
    8080
    9100
  ];
  users = {
    users.probe-owner = {
      isSystemUser = true;
      group = "probe-owner";
    };
    groups.probe-owner = { };
  };

  systemd = {
    services = {
      probe-web = daemon "web" { serviceConfig.StateDirectory = "probe"; };
      probe-writer = daemon "writer" { serviceConfig.StateDirectory = "probe"; };
      probe-movable = daemon "idle" { };
      probe-other = daemon "idle" { };
      probe-worker = daemon "worker" {
        requires = [ "probe-other.service" ];
        after = [ "probe-other.service" ];
        serviceConfig.Restart = "on-failure";
      };
      probe-timed = job "timed";
      probe-watching = job "watching";
      probe-on-demand = unit [ "idle" ] { };
      "probe-task@" = unit [ "idle" ] { };
      "probe-task@one" = {
        overrideStrategy = "asDropin";
        wantedBy = [ "multi-user.target" ];
      };
    };
    timers.probe-timed = {
      wantedBy = [ "timers.target" ];
      timerConfig = {
        OnActiveSec = "1s";
        AccuracySec = "1s";
      };
    };
    paths.probe-watching = {
      wantedBy = [ "paths.target" ];
      pathConfig.PathChanged = "/run/probe-watched";
    };
    sockets.probe-on-demand = {
      wantedBy = [ "sockets.target" ];
      listenStreams = [ "7000" ];
    };
  };

  fediversity = {
    podRoles = {
      roles.worker = {
        replicas = 2;
        ports.http.port = 8080;
        metrics = {
          port = 9100;
          path = "/stats";
        };
        peers.port = "http";
      };
      roles.other = { };
      units.worker = [
        "probe-worker"
        "probe-on-demand"
        "probe-task@"
        "probe-watching"
      ];
      units.other = [ "probe-other" ];
      mainUnits = [
        "probe-web"
        "probe-writer"
        "probe-movable"
        "probe-timed"
      ];
    };
    k8s.served = {
      ports.http.port = 8080;
      sources.namespaces = [ "ingress" ];
    };
  };
}
