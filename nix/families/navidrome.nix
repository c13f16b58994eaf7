import ./family.nix "navidrome" ({ sqlite, ... }: { navidrome = sqlite [ ]; })
