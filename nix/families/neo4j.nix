import ./family.nix "neo4j" ({ dataServer, ... }: { neo4j = dataServer [ ]; })
