import ./family.nix "lemmy" ({ scales, ... }: { lemmy-ui = scales; })
