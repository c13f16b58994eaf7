# One node in several splits. Each of its three units keeps writing the id of its run to a file.
{
  namespace,
  layout,
  # "restricted", "baseline" or "systemd".
  kind,
}:
{ busybox, lib, ... }:
let
  user = name: {
    isSystemUser = true;
    group = name;
  };
  # A file, since the test image of release 117f154 has no `script`.
  program = builtins.toFile "notes.sh" ''
    PATH=$1
    run=$(cat /proc/sys/kernel/random/uuid) left=-1 last=$3
    trap 'left=$last' TERM
    while [ "$left" != 0 ]; do
      echo "$run" >> "$STATE_DIRECTORY/runs-of-$2" || exit
      sleep 0.5
      [ "$left" -lt 0 ] || left=$((left - 1))
    done
  '';
  unit = name: lastLines: settings: {
    wantedBy = [ "multi-user.target" ];
    serviceConfig = settings // {
      ExecStart = "${busybox}/bin/sh ${program} ${busybox}/bin ${name} ${toString lastLines}";
      KillMode = "mixed";
    };
  };
  ofNotes = {
    User = "notes";
    StateDirectory = "notes";
  };
  volume = path: pods: { inherit path pods; };

  layouts = {
    one = { };
    # The volume covers all that the main pod keeps of this user.
    worker = {
      units.worker = [ "notes-worker" ];
      volumes.notes = volume "/var/lib/notes" [
        "main"
        "worker"
      ];
    };
    # The two units change places, and no data moves.
    web = {
      units.web = [ "notes-web" ];
      volumes.notes = volume "/var/lib/notes" [
        "main"
        "web"
      ];
    };
    db = {
      units.db = [ "notes-db" ];
      volumes.db = volume "/var/lib/db" [ "db" ];
    };
    # The main pod has no unit left, and both volumes have other claims than above.
    apart = {
      units = {
        db = [ "notes-db" ];
        web = [
          "notes-web"
          "notes-worker"
        ];
      };
      volumes = {
        own-db = volume "/var/lib/db" [ "db" ];
        own-notes = volume "/var/lib/notes" [ "web" ];
      };
    };
  };
  units = layouts.${layout}.units or { };
  services = {
    notes-web = unit "web" 1 ofNotes;
    # It takes long enough to stop for a new pod to start meanwhile.
    notes-worker = unit "worker" 16 ofNotes;
    notes-db = unit "db" 1 {
      User = "db";
      StateDirectory = "db";
      StateDirectoryMode = "0700";
    };
  };
in
{
  networking.hostName = "notes";
  system.stateVersion = "26.05";
  documentation.enable = false;
  users.users = lib.genAttrs [ "db" "notes" ] user;
  users.groups = lib.genAttrs [ "db" "notes" ] (_: { });
  systemd = { inherit services; };
  debian.unitPrefixes = [ "notes-" ];

  fediversity.podRoles = {
    inherit units;
    roles = lib.mapAttrs (_: _: { }) units;
    mainUnits = lib.subtractLists (lib.concatLists (lib.attrValues units)) (lib.attrNames services);
  };
  # Release 117f154 has none of the other options.
  fediversity.k8s = {
    inherit namespace;
  }
  // lib.optionalAttrs (layout != "one") { inherit (layouts.${layout}) volumes; }
  // lib.optionalAttrs (kind != "systemd") {
    runtime = "native";
    podSecurity = kind;
  };
}
