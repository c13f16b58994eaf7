# Servers that keep their data in files which no other process may open.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) forEnabled once;

  # By the name of the module and of its unit: the options that name its directories. A
  # `StateDirectory=` needs no mention.
  servers = {
    aerospike = [ "workDir" ];
    apache-kafka = [ ];
    cassandra = [ "homeDir" ];
    chromadb = [ "dbpath" ];
    clickhouse = [ ];
    cockroachdb = [ ];
    couchdb = [ "databaseDir" ];
    dragonflydb = [ ];
    elasticsearch = [ "dataDir" ];
    etcd = [ "dataDir" ];
    firebird = [ "baseDir" ];
    garage = [ ];
    influxdb = [ "dataDir" ];
    influxdb2 = [ ];
    loki = [ "dataDir" ];
    manticore = [ ];
    meilisearch = [ ];
    mimir = [ ];
    monetdb = [ "dataDir" ];
    mongodb = [ "dbpath" ];
    mosquitto = [ "dataDir" ];
    mysql = [ "dataDir" ];
    neo4j = [ ];
    openldap = [ ];
    opensearch = [ "dataDir" ];
    postgresql = [ "dataDir" ];
    prometheus = [ ];
    qdrant = [ ];
    rabbitmq = [ "dataDir" ];
    sonic-server = [ ];
    surrealdb = [ ];
    tempo = [ ];
    tigerbeetle = [ ];
    typesense = [ ];
    victorialogs = [ ];
    victoriametrics = [ ];
    victoriatraces = [ ];
    zookeeper = [ "dataDir" ];
  };
in
{
  fediversity.podRoles = {
    facts = forEnabled servers (
      name: _: {
        ${name} = once "it is a server that others share, and each copy would have its own data";
      }
    );
    ownData = forEnabled servers (
      name: directories: {
        ${name} = {
          isServer = true;
          directories = map (option: toString config.services.${name}.${option} or "") directories;
        };
      }
    );
  };
}
