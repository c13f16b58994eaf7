import ./family.nix "tika" ({ scales, ... }: { tika = scales; })
