# Synapse with a worker that it knows by name.
{
  networking.hostName = "chat";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  services.matrix-synapse = {
    enable = true;
    configureRedisLocally = true;
    workers.sender = { };
    settings = {
      server_name = "example.org";
      federation_sender_instances = [ "sender" ];
      instance_map.main = {
        host = "127.0.0.1";
        port = 9093;
      };
      listeners = [
        {
          port = 8008;
          bind_addresses = [ "0.0.0.0" ];
          type = "http";
          tls = false;
          resources = [
            {
              names = [
                "client"
                "federation"
              ];
            }
          ];
        }
        {
          port = 9093;
          bind_addresses = [ "127.0.0.1" ];
          type = "http";
          tls = false;
          resources = [ { names = [ "replication" ]; } ];
        }
      ];
    };
  };
}
