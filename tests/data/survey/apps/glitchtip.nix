# The worker is a role. In the sound split uploads are in S3.
pieces: with pieces; {
  both = [
    {
      services.glitchtip = {
        enable = true;
        settings.GLITCHTIP_DOMAIN = "https://example.org";
        environmentFiles = [ "/run/secrets/glitchtip" ];
      };
    }
    (role "worker" 1 [ "glitchtip-worker" ])
    (main [
      "glitchtip"
      "redis-glitchtip"
      "postgresql"
      "postgresql-setup"
    ])
  ];
  naive = [ ];
  sound = [
    postgres
    (redis "glitchtip")
    {
      services.glitchtip.settings = {
        DATABASE_URL = lib.mkForce "postgresql://glitchtip@node/glitchtip";
        REDIS_URL = lib.mkForce "redis://node:6379";
        DEFAULT_FILE_STORAGE = "storages.backends.s3boto3.S3Boto3Storage";
      };
      systemd.services.glitchtip.bindsTo = lib.mkForce [ ];
    }
  ];
}
