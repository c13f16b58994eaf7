# Mastodon with the one Sidekiq process that its module has by default.
{
  networking.hostName = "social";
  system.stateVersion = "26.05";
  services.mastodon = {
    enable = true;
    localDomain = "social.example.org";
    streamingProcesses = 1;
    smtp = {
      createLocally = false;
      fromAddress = "a@example.org";
      host = "mail.example.org";
    };
  };
}
