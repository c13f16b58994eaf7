# What is wrong with the families, on a node that enables each module that they know.
let
  lib = import <nixpkgs/lib>;
  modules = lib.splitString " " (
    lib.replaceStrings [ "\n" ] [ " " ] (
      lib.trim ''
        aerospike apache-kafka cassandra chromadb clickhouse cockroachdb couchdb cron davis discourse
        dnsmasq h2o postfix
        dragonflydb elasticsearch etcd firebird firefly-iii forgejo freshrss garage gitea gitlab
        gotenberg gotosocial grafana grocy haproxy headscale healthchecks hedgedoc httpd immich
        influxdb influxdb2 jellyfin kanboard lasuite-docs lasuite-drive lemmy linkding loki mailman
        manticore mastodon matrix-synapse mealie mediawiki meilisearch mimir monetdb mongodb
        mosquitto mysql n8n navidrome neo4j netbox nextcloud nginx openldap opensearch paperless
        pdfding peertube postgresql postgrest pretalx pretix prometheus qdrant rabbitmq sonic-server
        surrealdb tempo tigerbeetle tika typesense uptime-kuma vaultwarden victorialogs
        victoriametrics victoriatraces vikunja weblate writefreely zammad zookeeper
      ''
    )
  );

  # What the modules need, or what makes them define each of their units.
  settings = {
    system.stateVersion = "26.05";
    nixpkgs.config = {
      allowUnfree = true;
      allowInsecurePredicate = _: true;
    };
    services = {
      mastodon.streamingProcesses = 2;
      matrix-synapse = {
        workers.sender = { };
        settings.database.name = "sqlite3";
      };
      mediawiki.database.type = "sqlite";
      nextcloud.config.dbtype = "sqlite";
      pdfding.consume.enable = true;
      redis.servers."".enable = true;
      weblate.localDomain = "weblate.example.org";
      discourse.hostname = "discourse.example.org";
      mastodon.localDomain = "mastodon.example.org";
      peertube.localDomain = "peertube.example.org";
      writefreely.host = "writefreely.example.org";
      davis.hostname = "davis.example.org";
      grocy.hostName = "grocy.example.org";
      lasuite-docs.domain = "lasuite-docs.example.org";
      lasuite-drive.domain = "lasuite-drive.example.org";
      nextcloud.hostName = "nextcloud.example.org";
      pretalx.nginx.domain = "pretalx.example.org";
      pretix.nginx.domain = "pretix.example.org";
    };
  };
  inherit
    (import ../../../nix/eval-node.nix {
      module.imports = [
        settings
        {
          services = lib.genAttrs modules (_: {
            enable = true;
          });
        }
      ];
    })
    config
    ;
  inherit (config.fediversity.podRoles) facts;
  ownData = lib.filterAttrs (_: it: it != null) (lib.mapAttrs (_: it: it.ownData) facts);

  failing =
    problem: isFaulty: set:
    map (unit: "${unit}: ${problem}") (lib.attrNames (lib.filterAttrs isFaulty set));
in
lib.deepSeq (lib.mapAttrs (_: it: { inherit (it) runsOnce ports; }) facts) (
  failing "no such unit" (unit: _: !config.systemd.services ? ${unit}) facts
  ++ failing "it may scale" (unit: _: !lib.isString facts.${unit}.runsOnce) ownData
  ++ failing "a directory is no path" (_: it: !lib.all (lib.hasPrefix "/") it.directories) ownData
)
