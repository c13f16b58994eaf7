{
  system.stateVersion = "26.05";
  services.weblate = {
    enable = true;
    localDomain = "weblate.example.org";
    djangoSecretKeyFile = "/run/keys/weblate";
    smtp.enable = false;
  };
  security.acme = {
    acceptTerms = true;
    defaults.email = "admin@example.org";
  };
  fediversity.podRoles.roles.celery.replicas = 2;
}
