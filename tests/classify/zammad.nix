{
  system.stateVersion = "26.05";
  services.zammad = {
    enable = true;
    secretKeyBaseFile = "/run/keys/zammad";
  };
  fediversity.podRoles.roles.worker.replicas = 2;
}
