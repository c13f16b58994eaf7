# Two units, and nothing of pod-roles.
{
  networking.hostName = "shop";
  system.stateVersion = "26.05";
  systemd.services.web.script = "serve";
  systemd.services.worker.script = "work";
}
