//! The servers that applications share, whose ports seldom stand in their units.

use crate::node::units::Unit;

#[derive(Debug, PartialEq)]
pub struct Server {
    /// The name of its unit. A final `-` stands for any ending.
    units: &'static [&'static str],
    /// The schemes and the words of keys with which clients name it.
    words: &'static [&'static str],
    pub port: u16,
    /// Whether a unit that is ordered after it surely connects to it.
    pub stores_data: bool,
}

const fn server(
    units: &'static [&'static str],
    words: &'static [&'static str],
    port: u16,
) -> Server {
    let stores_data = port != 25;
    Server {
        units,
        words,
        port,
        stores_data,
    }
}

const SERVERS: [Server; 16] = [
    server(
        &["postgresql"],
        &["postgres", "postgresql", "pg", "pgsql"],
        5432,
    ),
    server(&["mysql"], &["mysql", "mysql2", "mariadb"], 3306),
    server(&["redis", "redis-"], &["redis", "rediss", "valkey"], 6379),
    server(&["memcached"], &["memcached", "memcache"], 11211),
    server(&["mongodb"], &["mongodb", "mongo"], 27017),
    server(&["rabbitmq"], &["amqp", "rabbitmq"], 5672),
    server(&["clickhouse"], &["clickhouse"], 8123),
    server(
        &["elasticsearch", "opensearch"],
        &["elasticsearch", "opensearch", "es"],
        9200,
    ),
    server(&["pgbouncer"], &["pgbouncer"], 6432),
    server(&["influxdb", "influxdb2"], &["influxdb", "influx"], 8086),
    server(&["couchdb"], &["couchdb"], 5984),
    server(&["cassandra"], &["cassandra"], 9042),
    server(&["cockroachdb"], &["cockroachdb"], 26257),
    server(&["etcd"], &["etcd"], 2379),
    server(&["meilisearch"], &["meilisearch", "meili"], 7700),
    server(&["postfix"], &["smtp"], 25),
];

impl Server {
    /// The server that this unit is.
    pub fn of(unit: &Unit) -> Option<&'static Self> {
        let name = unit.service_name().filter(|_| !unit.is_oneshot())?;
        let keeps_state = !unit.list("StateDirectory").is_empty();
        Self::of_name(name).filter(|server| keeps_state || server.units.contains(&name))
    }

    /// The server whose unit may have this name.
    pub fn of_name(name: &str) -> Option<&'static Self> {
        let is_named =
            |known: &&str| name == *known || known.ends_with('-') && name.starts_with(known);
        SERVERS.iter().find(|it| it.units.iter().any(is_named))
    }

    /// Where its module has it listen, if no unit or setting says so. `port` is the one it serves.
    pub fn socket(&self, port: u16) -> Option<String> {
        match self.units {
            ["postgresql"] => Some(format!("/run/postgresql/.s.PGSQL.{port}")),
            ["mysql"] => Some("/run/mysqld/mysqld.sock".into()),
            _ => None,
        }
    }

    /// Whether a package of this name may be the server's program.
    pub fn may_be_package(&self, package: &str) -> bool {
        let first = package.split('-').next().unwrap_or(package);
        self.words.contains(&first)
    }

    /// The part of a version that names a format of its files.
    pub fn major<'v>(&self, version: &'v str) -> Vec<&'v str> {
        let is_in_two_parts = self.is_database() && !self.words.contains(&"postgresql");
        version
            .split('.')
            .take(if is_in_two_parts { 2 } else { 1 })
            .collect()
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        SERVERS.iter()
    }

    /// The servers that hold an application's records, where others hold caches and queues.
    pub fn databases() -> impl Iterator<Item = &'static Self> {
        SERVERS.iter().filter(|server| server.is_database())
    }

    pub fn is_database(&self) -> bool {
        [5432, 3306, 27017].contains(&self.port)
    }

    pub fn named(word: &str) -> Option<&'static Self> {
        SERVERS.iter().find(|server| server.words.contains(&word))
    }

    pub fn at(port: u16) -> Option<&'static Self> {
        SERVERS.iter().find(|server| server.port == port)
    }

    /// Whether a client could mean this server with `word`.
    pub fn may_be(&self, word: &str) -> bool {
        self.words.contains(&word)
            || (self.is_database() && ["db", "database", "databases"].contains(&word))
    }
}
