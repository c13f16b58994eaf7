import ./family.nix "n8n" ({ once, ... }: { n8n = once "it starts the timed workflows"; })
