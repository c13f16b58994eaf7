import ./family.nix "postgrest" ({ scales, ... }: { postgrest = scales; })
