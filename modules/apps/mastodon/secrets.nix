# Mastodon's keys and passwords, from one entry of OpenBao.
{ config, lib, ... }:
let
  cfg = config.fediversity.mastodon;
  inherit (config.services) mastodon;
  parts = import ./parts.nix { inherit config lib; };
  fileOf = name: "${config.fediversity.openbaoAgent.mastodon.directory}/${name}";

  needed = {
    database_password = mastodon.database.host != "/run/postgresql";
    redis_password = !mastodon.redis.createLocally;
    smtp_password = mastodon.smtp.authenticate;
    elasticsearch_password = mastodon.elasticsearch.user != null;
  };
  onS3 = mastodon.extraConfig.S3_ENABLED or null == "true";

  secret =
    form:
    form
    // {
      path = cfg.secretsPath;
      restart = true;
    };
  # systemd and the shell of `mastodon-tootctl` both read this quoting.
  assignment = variable: ''
    ${variable}='{{ .Data.data.${lib.toLower variable} | replaceAll "'" `'"'"'` }}'
  '';
in
{
  config = lib.mkIf (cfg.enable && cfg.secretsPath != null) {
    services.mastodon = lib.mkMerge (
      lib.mapAttrsToList (
        field: option:
        lib.setAttrByPath option (lib.mkIf (needed.${field} or true) (lib.mkDefault (fileOf field)))
      ) parts.secretOptions
      ++ [ { extraEnvFiles = lib.mkIf onS3 [ (fileOf "s3.env") ]; } ]
    );

    # `mastodon-tootctl` reads the environment files as the user who runs it.
    users.groups = lib.mkIf (mastodon.enable && config.fediversity.podRoles.method == "k8s") {
      openbao-agent-mastodon.members = [ mastodon.user ];
    };

    fediversity.openbaoAgent.mastodon = lib.mkIf mastodon.enable {
      units =
        parts.mainDaemons
        ++ parts.workerUnits
        ++ [ "mastodon-init-dirs" ]
        ++ lib.optional mastodon.automaticMigrations "mastodon-init-db"
        ++ lib.optional parts.split "mastodon-await-schema";
      # An option that names another file needs no field.
      secrets =
        lib.mapAttrs (field: _: secret { inherit field; }) (
          lib.filterAttrs (
            field: option: lib.getAttrFromPath option mastodon == fileOf field
          ) parts.secretOptions
        )
        // lib.optionalAttrs (lib.elem (fileOf "s3.env") mastodon.extraEnvFiles) {
          "s3.env" = secret {
            template = assignment "AWS_ACCESS_KEY_ID" + assignment "AWS_SECRET_ACCESS_KEY";
          };
        };
    };
  };
}
