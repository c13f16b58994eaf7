# The web site of the scenarios as one native pod, and beside it the same servers as one would put
# them into containers by hand: the same programs and settings, and a probe each second.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.services) nginx postgresql redis;
  command = unit: config.systemd.services.${unit}.serviceConfig.ExecStart;
  directories = [
    "/run"
    "/tmp"
    "/var/lib"
    "/var/log"
  ];

  container = name: uid: script: probe: {
    inherit name;
    command = [
      pkgs.runtimeShell
      "-ec"
      script
    ];
    env = lib.singleton {
      name = "PATH";
      value = lib.makeBinPath [
        pkgs.coreutils
        postgresql.package
        redis.package
      ];
    };
    securityContext.runAsUser = uid;
    readinessProbe = probe // {
      periodSeconds = 1;
    };
    volumeMounts = map (path: {
      name = baseNameOf path;
      mountPath = path;
    }) directories;
  };
  exec = words: { exec.command = lib.splitString " " words; };

  pod = {
    terminationGracePeriodSeconds = 10;
    securityContext = {
      fsGroup = 1000;
      fsGroupChangePolicy = "OnRootMismatch";
      sysctls = lib.singleton {
        name = "net.ipv4.ip_unprivileged_port_start";
        value = "0";
      };
    };
    volumes = map (
      path:
      {
        name = baseNameOf path;
      }
      // (
        if path == "/var/lib" then { persistentVolumeClaim.claimName = "by-hand"; } else { emptyDir = { }; }
      )
    ) directories;
    containers = [
      (container "postgresql" config.ids.uids.postgres ''
        export PGDATA=/var/lib/postgresql
        mkdir -p /run/postgresql
        if [ ! -e $PGDATA ]; then
          initdb --auth=peer
          printf 'create user site\ncreate database site owner site\n' | postgres --single postgres
        fi
        exec postgres -k /run/postgresql
      '' (exec "pg_isready -h /run/postgresql"))
      (container "redis" 1000 ''
        mkdir -p /run/redis-site /var/lib/redis
        exec redis-server --dir /var/lib/redis --appendonly yes --port 0 \
          --unixsocket /run/redis-site/redis.sock --unixsocketperm 666
      '' (exec "redis-cli -s /run/redis-site/redis.sock ping"))
      (container "php-fpm" 0 "mkdir -p /run/phpfpm; exec ${command "phpfpm-site"}" (
        exec "test -S /run/phpfpm/site.sock"
      ))
      (container "nginx" config.ids.uids.${nginx.user}
        "mkdir -p /run/nginx /var/log/nginx; exec ${command "nginx"}"
        { tcpSocket.port = 80; }
      )
    ];
  };
in
{
  imports = [ ../../tests/scenarios/probe/site.nix ];
  fediversity.k8s = {
    namespace = "benchmark";
    runtime = "native";
    podSecurity = "restricted";
    served.ports.http.port = 80;
  };
  system.build.byHand = pkgs.writeText "by-hand.json" (builtins.toJSON pod);
}
