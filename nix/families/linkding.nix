import ./family.nix "linkding" (
  { once, ... }: { linkding-background-tasks = once "it schedules jobs with Huey"; }
)
