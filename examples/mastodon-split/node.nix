# Mastodon with its Sidekiq workers in two pods of their own. The module derives the unit lists.
{ config, ... }:
let
  site = "${config.fediversity.openbaoAgent.nginx.directory}/site.pem";
in
{
  imports = [ ../../modules/apps/mastodon ];
  networking.hostName = "social";
  system.stateVersion = "26.05";

  fediversity = {
    podRoles.roles.sidekiq.replicas = 2;
    mastodon.enable = true;
    mastodon.secretsPath = "kv/data/mastodon";

    k8s = {
      namespace = "social";
      openbao.address = "https://bao.example.org:8200";
      served.ports.https.port = 443;
      served.sources.cidrs = [ "0.0.0.0/0" ];
    };

    openbaoAgent.nginx = {
      shared = false;
      units = [ "nginx" ];
      secrets."site.pem" = {
        path = "kv/data/site";
        field = "certificate_and_key";
        restart = true;
      };
    };
  };

  services.mastodon = {
    enable = true;
    localDomain = "social.example.org";
    configureNginx = true;
    streamingProcesses = 2;
    sidekiqProcesses = {
      scheduler = {
        jobClasses = [ "scheduler" ];
        threads = 5;
      };
      workers = {
        jobClasses = [
          "default"
          "push"
          "ingress"
          "mailers"
          "pull"
          "fasp"
        ];
        threads = 10;
      };
    };
    database = {
      createLocally = false;
      host = "postgres.example.org";
    };
    redis = {
      createLocally = false;
      host = "redis.example.org";
      port = 6379;
    };
    smtp = {
      createLocally = false;
      host = "mail.example.org";
      fromAddress = "social@example.org";
    };
    extraConfig = {
      S3_ENABLED = "true";
      S3_ENDPOINT = "https://s3.example.org";
      S3_REGION = "garage";
      S3_BUCKET = "mastodon";
      S3_ALIAS_HOST = "media.example.org";
    };
  };

  networking.firewall.allowedTCPPorts = [ 443 ];
  services.nginx.virtualHosts."social.example.org" = {
    enableACME = false;
    sslCertificate = site;
    sslCertificateKey = site;
  };
}
