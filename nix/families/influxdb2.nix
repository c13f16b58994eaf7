import ./family.nix "influxdb2" ({ dataServer, ... }: { influxdb2 = dataServer [ ]; })
