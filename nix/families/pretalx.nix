import ./family.nix "pretalx" ({ scales, ... }: { pretalx-worker = scales; })
