# The server is a role. In the sound split attachments are in S3, and its keys are secrets.
pieces: with pieces; {
  both = [
    {
      nixpkgs.config.allowUnfree = true;
      services.outline = {
        enable = true;
        publicUrl = "https://example.org";
      };
    }
    (role "web" 1 [ "outline" ])
    (main [
      "redis-outline"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [
    (proxy "127.0.0.1:3000")
    { services.outline.storage.storageType = "local"; }
  ];
  sound = [
    postgres
    (redis "outline")
    (proxy "node-web:3000")
    (expose "web" 3000)
    {
      services.outline = {
        databaseUrl = "postgres://outline@node/outline";
        redisUrl = "redis://node:6379";
        secretKeyFile = "/run/secrets/key";
        utilsSecretFile = "/run/secrets/utils";
        storage = {
          accessKey = "outline";
          secretKeyFile = "/run/secrets/s3";
          uploadBucketUrl = "https://s3.example.org";
          uploadBucketName = "outline";
        };
      };
    }
  ];
}
