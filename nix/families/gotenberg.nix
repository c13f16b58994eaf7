import ./family.nix "gotenberg" ({ scales, ... }: { gotenberg = scales; })
