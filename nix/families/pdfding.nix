import ./family.nix "pdfding" (
  { once, ... }: { pdfding-background = once "it schedules jobs with Huey"; }
)
