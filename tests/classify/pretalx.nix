{
  system.stateVersion = "26.05";
  services.pretalx = {
    enable = true;
    nginx.domain = "talks.example.org";
  };
  fediversity.podRoles.roles.worker.replicas = 2;
}
