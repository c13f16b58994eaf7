# Five applications of nixpkgs, with a request and no lists.
{
  system.stateVersion = "26.05";
  services.immich.enable = true;
  services.paperless.enable = true;
  services.pretalx = {
    enable = true;
    nginx.domain = "talks.example.org";
  };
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
  services.zammad = {
    enable = true;
    secretKeyBaseFile = "/run/keys/zammad";
  };
  fediversity.podRoles.roles = {
    celery = { };
    consumer = { };
    machine-learning = { };
    worker.replicas = 2;
  };
}
