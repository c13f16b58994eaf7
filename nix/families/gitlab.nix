import ./family.nix "gitlab" (
  { once, ... }:
  {
    gitaly = once "it is the one writer of the repositories on its disk";
    gitlab-sidekiq = once "its Sidekiq serves every queue and schedules the periodic jobs";
  }
)
