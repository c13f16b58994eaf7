import ./family.nix "forgejo" ({ cfg, forge, ... }: { forgejo = forge cfg; })
