# Naive: the task queue is a role. Sound: the document converters are.
pieces: with pieces; {
  both = [
    {
      services.paperless = {
        enable = true;
        configureTika = true;
        database.createLocally = true;
      };
    }
    (main [
      "paperless-consumer"
      "paperless-scheduler"
      "paperless-web"
      "redis-paperless"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (role "tasks" 2 [ "paperless-task-queue" ])
    (main [
      "gotenberg"
      "tika"
    ])
  ];
  sound = [
    (role "convert" 2 [
      "gotenberg"
      "tika"
    ])
    (main [ "paperless-task-queue" ])
    (expose "convert" 3000)
    (expose "convert" 9998)
    {
      systemd.services = lib.genAttrs [ "paperless-consumer" "paperless-scheduler" ] (_: {
        serviceConfig.PrivateNetwork = lib.mkForce false;
      });
      services.gotenberg.bindIP = "0.0.0.0";
      services.tika.listenAddress = "0.0.0.0";
    }
    {
      services.paperless.settings = {
        PAPERLESS_TIKA_ENDPOINT = lib.mkForce "http://node-convert:9998";
        PAPERLESS_TIKA_GOTENBERG_ENDPOINT = lib.mkForce "http://node-convert:3000";
      };
    }
  ];
}
