# Postfix's need of root stays in its pod.
# flags: --scale mastodon-web=2
# module: bridges.postfix-25
# module: podSecurity = "baseline"
# not module: "systemd"
{
  networking.hostName = "social";
  system.stateVersion = "26.05";
  services.mastodon = {
    enable = true;
    localDomain = "social.example.org";
    smtp.fromAddress = "noreply@example.org";
    streamingProcesses = 1;
  };
}
