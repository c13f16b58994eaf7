# nixpkgs' own Mastodon module, with Sidekiq in a role. Every name is right, so the check passes,
# and its warnings tell why this split cannot work. `../mastodon-split` has one that can.
{
  networking.hostName = "social";
  system.stateVersion = "26.05";

  services.mastodon = {
    enable = true;
    localDomain = "social.example.org";
    streamingProcesses = 1;
    smtp = {
      createLocally = false;
      host = "mail.example.org";
      fromAddress = "notifications@example.org";
    };
  };

  fediversity.podRoles = {
    roles.sidekiq.replicas = 2;
    units.sidekiq = [ "mastodon-sidekiq-all" ];
    mainUnits = [
      "mastodon-init-db"
      "mastodon-media-auto-remove"
      "mastodon-streaming-1"
      "mastodon-web"
      "postgresql"
      "postgresql-setup"
      "redis-mastodon"
    ];
    sharedUnits = [ "mastodon-init-dirs" ];
  };
}
