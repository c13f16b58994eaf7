import ./family.nix "clickhouse" ({ dataServer, ... }: { clickhouse = dataServer [ ]; })
