{
  networking.hostName = "example";
  nixpkgs.hostPlatform = "x86_64-linux";
  system.stateVersion = "26.05";

  systemd.services.report = {
    startAt = "daily";
    script = "echo one pod writes this";
  };
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    script = "while sleep 60; do echo each replica writes this; done";
  };

  fediversity.podRoles = {
    roles.worker.replicas = 2;
    units.worker = [ "worker" ];
    mainUnits = [ "report" ];
  };
}
