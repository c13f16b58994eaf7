import ./family.nix "discourse" (
  { once, ... }: {
    discourse = once "it migrates its database at each start, and its Sidekiq schedules jobs";
  }
)
