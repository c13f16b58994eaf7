{
  system.stateVersion = "26.05";
  services.immich.enable = true;
  fediversity.podRoles.roles.machine-learning.replicas = 2;
}
