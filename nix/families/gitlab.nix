import ./family.nix "gitlab" (
  { cfg, once, ... }:
  {
    gitlab.servesSsh = [ cfg.statePath ];
    gitaly = once "it is the one writer of the repositories on its disk";
    gitlab-sidekiq = once "its Sidekiq serves every queue and schedules the periodic jobs";
  }
)
