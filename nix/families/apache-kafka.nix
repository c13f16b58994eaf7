import ./family.nix "apache-kafka" ({ dataServer, ... }: { apache-kafka = dataServer [ ]; })
