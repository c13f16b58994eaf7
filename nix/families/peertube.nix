import ./family.nix "peertube" (
  { once, ... }: {
    peertube = once "it schedules jobs, and keeps its live streams and its tracker in memory";
  }
)
