# A federation sender is a role.
pieces: with pieces; {
  both = [
    {
      services.matrix-synapse = {
        enable = true;
        workers.sender = { };
        enableRegistrationScript = false;
        settings = {
          server_name = "example.org";
          federation_sender_instances = [ "sender" ];
        };
      };
      services.postgresql.enable = true;
    }
    (role "sender" 1 [ "matrix-synapse-worker-sender" ])
    (main [
      "matrix-synapse"
      "redis-matrix-synapse"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    {
      services.matrix-synapse = {
        configureRedisLocally = true;
        settings = {
          instance_map.main = {
            host = "127.0.0.1";
            port = 9093;
          };
          listeners = [
            {
              port = 9093;
              bind_addresses = [ "127.0.0.1" ];
              tls = false;
              resources = [
                {
                  names = [
                    "client"
                    "replication"
                  ];
                }
              ];
            }
          ];
        };
      };
    }
  ];
  sound = [
    postgres
    (redis "matrix-synapse")
    (serve "replication" 9093)
    {
      services.matrix-synapse.settings = {
        signing_key_path = "/run/secrets/signing.key";
        database.args.host = "node";
        redis = {
          enabled = true;
          host = "node";
          password_path = "/run/secrets/redis";
        };
        instance_map.main = {
          host = "node";
          port = 9093;
        };
        listeners = [
          {
            port = 9093;
            bind_addresses = [ "0.0.0.0" ];
            tls = false;
            resources = [
              {
                names = [
                  "client"
                  "replication"
                ];
              }
            ];
          }
        ];
      };
    }
  ];
}
