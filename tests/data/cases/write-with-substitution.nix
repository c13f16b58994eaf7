# The write follows a command substitution that holds a pipe.
# expect: shared-local-path /run/app/token
# remedy: by-hand
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  systemd.services.token = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.Type = "oneshot";
    script = ''echo "TOKEN=$(head -c 8 /dev/urandom | base64)" > /run/app/token'';
  };
  systemd.services.worker = {
    wantedBy = [ "multi-user.target" ];
    serviceConfig.ExecStart = "/bin/worker";
    serviceConfig.EnvironmentFile = "/run/app/token";
  };
  fediversity = {
    podRoles = {
      roles.worker.replicas = 2;
      units.worker = [ "worker" ];
      mainUnits = [ "token" ];
    };
  };
}
