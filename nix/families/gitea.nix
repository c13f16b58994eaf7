import ./family.nix "gitea" ({ cfg, forge, ... }: { gitea = forge cfg; })
