import ./family.nix "pretix" ({ scales, ... }: { pretix-worker = scales; })
