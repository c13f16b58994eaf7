import ./family.nix "weblate" (
  { once, ... }: { weblate-celery = once "it schedules jobs with Celery beat"; }
)
