{
  system.stateVersion = "26.05";
  services.paperless.enable = true;
  fediversity.podRoles.roles.consumer.replicas = 2;
}
