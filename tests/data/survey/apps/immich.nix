# Machine learning is a role.
pieces: with pieces; {
  both = [
    { services.immich.enable = true; }
    (role "ml" 2 [ "immich-machine-learning" ])
    (main [
      "immich-server"
      "redis-immich"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ ];
  sound = [
    (expose "ml" 3003)
    {
      services.immich = {
        environment.IMMICH_MACHINE_LEARNING_URL = lib.mkForce "http://node-ml:3003";
        machine-learning.environment.IMMICH_HOST = lib.mkForce "0.0.0.0";
      };
    }
  ];
}
