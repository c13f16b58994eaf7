import ./family.nix "lasuite-drive" (
  { once, ... }: { lasuite-drive-beat = once "it schedules jobs with Celery beat"; }
)
