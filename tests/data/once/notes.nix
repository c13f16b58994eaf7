# Two daemons with one state directory and no database server.
let
  unit = script: {
    wantedBy = [ "multi-user.target" ];
    serviceConfig = {
      User = "notes";
      StateDirectory = "notes";
    };
    inherit script;
  };
in
{
  networking.hostName = "notes";
  system.stateVersion = "26.05";
  users.users.notes = {
    isSystemUser = true;
    group = "notes";
  };
  users.groups.notes = { };
  systemd.services.notes-web = unit ''
    echo "found: $(ls /var/lib/notes | tr '\n' ' ')"
    touch /var/lib/notes/written-$(date +%H%M%S)
    exec sleep infinity
  '';
  systemd.services.notes-worker = unit ''
    while sleep 0.5; do echo "$(date +%s.%1N) $HOSTNAME" >> /var/lib/notes/beats; done
  '';
}
