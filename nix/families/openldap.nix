import ./family.nix "openldap" ({ dataServer, ... }: { openldap = dataServer [ ]; })
