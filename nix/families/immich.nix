import ./family.nix "immich" ({ scales, ... }: { immich-machine-learning = scales; })
