import ./family.nix "zammad" (
  { once, ... }: { zammad-worker = once "it schedules jobs and fetches the mail"; }
)
