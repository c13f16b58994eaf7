import ./family.nix "postgresql" (
  {
    cfg,
    lib,
    pkgs,
    dataServer,
    ...
  }:
  let
    inherit (cfg.settings) port;

    # PgBouncer takes any login at a socket that only one user's connections reach, and replaces it.
    # Each client gets a new session of its own, so it sees what a direct connection would.
    proxy =
      { directory, authority, ... }@server:
      {
        program = lib.getExe' pkgs.pgbouncer "pgbouncer";
        socket = "${directory}/.s.PGSQL.5432";
        configuration = ''
          [databases]
          * = host=${server.host} port=${toString server.port} user=@USERNAME@ password=@PASSWORD@
          [pgbouncer]
          listen_addr =
          listen_port = 5432
          unix_socket_dir = ${directory}
          auth_type = any
          pool_mode = session
          max_client_conn = 1000
          default_pool_size = 1000
          server_lifetime = 0
          server_login_retry = 1
          server_connect_timeout = 5
          query_wait_timeout = 15
          server_tls_sslmode = verify-full
          server_tls_ca_file = ${authority}
          ignore_startup_parameters = extra_float_digits
          tcp_keepidle = 10
          tcp_keepintvl = 5
          tcp_keepcnt = 3
          tcp_user_timeout = 30000
          dns_max_ttl = 1
          dns_nxdomain_ttl = 1
          log_connections = 0
          log_disconnections = 0
          log_stats = 0
        '';
      };

    owners = lib.catAttrs "name" (lib.filter (it: it.ensureDBOwnership) cfg.ensureUsers);
    database =
      name:
      "the database `${name}`"
      + lib.optionalString (lib.elem name owners) ", owned by the login of the user `${name}`";
    role =
      { name, ensureClauses, ... }:
      let
        clauses = lib.attrNames (lib.filterAttrs (_: it: lib.isBool it && it) ensureClauses);
      in
      "a role for the login of `${name}`"
      + lib.optionalString (clauses != [ ]) ", with ${lib.toUpper (toString clauses)}";
  in
  {
    postgresql = dataServer [ cfg.dataDir ] // {
      clients = lib.catAttrs "name" cfg.ensureUsers ++ cfg.ensureDatabases;
      replacement = {
        inherit proxy;
        sockets = [ "/run/postgresql/.s.PGSQL.${toString port}" ];
        ports = [ port ];
        needs =
          map role cfg.ensureUsers
          ++ map database (lib.unique cfg.ensureDatabases)
          ++ map (it: "the extension `${it.pname or it.name}`") cfg.finalPackage.installedExtensions or [ ]
          ++ lib.optional (cfg.initialScript != null) "what `services.postgresql.initialScript` makes";
      };
    };
  }
)
