# Five applications of nixpkgs, with a request and no lists.
{
  system.stateVersion = "26.05";
  services = {
    immich.enable = true;
    paperless.enable = true;
    pretalx = {
      enable = true;
      nginx.domain = "talks.example.org";
    };
    weblate = {
      enable = true;
      localDomain = "weblate.example.org";
      djangoSecretKeyFile = "/run/keys/weblate";
      smtp.enable = false;
    };
    zammad = {
      enable = true;
      secretKeyBaseFile = "/run/keys/zammad";
    };
  };
  security.acme = {
    acceptTerms = true;
    defaults.email = "admin@example.org";
  };
  fediversity.podRoles.roles = {
    celery = { };
    consumer = { };
    machine-learning = { };
    worker.replicas = 2;
  };
}
