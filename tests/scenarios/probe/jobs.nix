# A queue of jobs as one writes it for a machine. PHP takes a job, and records it in PostgreSQL and
# in Redis. A worker then writes a file for it, which nginx serves. Nothing here knows of pods.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config) services;
  # The second version has a further column, and its worker cannot do without it.
  column = if config.release == 1 then "done" else "done_at";
  step = {
    wantedBy = [ "multi-user.target" ];
    path = [
      services.postgresql.package
      services.redis.package
    ];
    environment.PGHOST = "/run/postgresql";
    serviceConfig = {
      User = "jobs";
      StateDirectory = "jobs";
    };
  };
  page = pkgs.writeTextDir "index.php" ''
    <?php
    http_response_code(500);
    $database = pg_connect('host=/run/postgresql dbname=jobs');
    $redis = stream_socket_client('tcp://127.0.0.1:6379');
    if (isset($_GET['add'])) {
      $number = (int) $_GET['add'];
      pg_query($database, "insert into jobs (number) values ($number)") or exit;
      fwrite($redis, "APPEND jobs $number,\r\n");
      str_starts_with(fgets($redis), ':') or exit;
    }
    fwrite($redis, "GET jobs\r\n");
    $answer = [
      'redis' => fgets($redis) == "$-1\r\n" ? "" : trim(fgets($redis)),
      'postgres' => pg_fetch_all_columns(pg_query($database, 'select number from jobs')),
      'login' => pg_fetch_result(pg_query($database, 'select system_user'), 0, 0),
    ];
    http_response_code(200);
    echo json_encode($answer);
  '';
in
{
  options.release = lib.mkOption { default = 1; };
  config = {
    networking = {
      hostName = "jobs";
      firewall.allowedTCPPorts = [ 80 ];
    };
    system.stateVersion = "26.05";
    users = {
      users.jobs = {
        isSystemUser = true;
        group = "jobs";
      };
      groups.jobs = { };
    };

    services = {
      postgresql = {
        enable = true;
        ensureDatabases = [ "jobs" ];
        ensureUsers = [
          {
            name = "jobs";
            ensureDBOwnership = true;
          }
        ];
      };
      redis.servers.jobs = {
        enable = true;
        port = 6379;
        appendOnly = true;
        appendFsync = "always";
      };
      phpfpm.pools.jobs = {
        user = "jobs";
        settings = {
          "listen.owner" = services.nginx.user;
          "listen.group" = services.nginx.group;
          pm = "static";
          "pm.max_children" = 2;
        };
      };
      nginx = {
        enable = true;
        virtualHosts.jobs.locations = {
          "/".extraConfig = ''
            include ${services.nginx.package}/conf/fastcgi_params;
            fastcgi_param SCRIPT_FILENAME ${page}/index.php;
            fastcgi_pass unix:${services.phpfpm.pools.jobs.socket};
          '';
          "/results/" = {
            alias = "/var/lib/jobs/";
            extraConfig = "autoindex on;";
          };
        };
      };
    };

    systemd.services = {
      phpfpm-jobs.after = [ "jobs-migrate.service" ];
      jobs-migrate = lib.recursiveUpdate step {
        requires = [ "postgresql.target" ];
        after = [ "postgresql.target" ];
        serviceConfig = {
          Type = "oneshot";
          RemainAfterExit = true;
        };
        # The pause gives a worker that does not wait the time to fail.
        script = ''
          psql --command 'create table if not exists jobs (number integer primary key)'
          psql --command 'select ${column} from jobs limit 0' || sleep ${toString (config.release * 10 - 10)}
          psql --command 'alter table jobs add column if not exists ${column} timestamp'
        '';
      };
      jobs-worker = lib.recursiveUpdate step {
        requires = [ "jobs-migrate.service" ];
        after = [
          "jobs-migrate.service"
          "redis-jobs.service"
        ];
        preStart = "psql --command 'select ${column} from jobs limit 0' && redis-cli ping";
        script = ''
          while sleep 1; do
            for number in $(psql -XAt --command 'select number from jobs where ${column} is null'); do
              echo "$HOSTNAME" > "$STATE_DIRECTORY/job-$number"
              psql -q --command "update jobs set ${column} = now() where number = $number" || true
            done
          done
        '';
      };
    };
  };
}
