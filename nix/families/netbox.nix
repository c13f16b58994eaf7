import ./family.nix "netbox" ({ scales, ... }: { netbox-rq = scales; })
