# nginx reaches a worker of Synapse.
# flags: --scale matrix-synapse-worker-sync=1
# module: port = 8083; pods = [ "main" ]
{
  networking.hostName = "matrix";
  system.stateVersion = "26.05";
  services = {
    postgresql.enable = true;
    matrix-synapse = {
      enable = true;
      configureRedisLocally = true;
      settings = {
        server_name = "example.org";
        listeners = [
          {
            port = 9093;
            bind_addresses = [ "127.0.0.1" ];
            type = "http";
            tls = false;
            resources = [ { names = [ "replication" ]; } ];
          }
        ];
        instance_map.main = {
          host = "127.0.0.1";
          port = 9093;
        };
        federation_sender_instances = [ "sender" ];
      };
      workers.sender = { };
      workers.sync.worker_listeners = [
        {
          port = 8083;
          bind_addresses = [ "127.0.0.1" ];
          type = "http";
          tls = false;
          resources = [ { names = [ "client" ]; } ];
        }
      ];
    };
    nginx = {
      enable = true;
      virtualHosts.m.locations."/".proxyPass = "http://127.0.0.1:8083";
    };
  };
}
