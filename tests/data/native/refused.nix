# Each unit and setting here is refused, but for those whose names start with `fine`.
{ pkgs, ... }:
let
  unit = script: serviceConfig: {
    wantedBy = [ "multi-user.target" ];
    inherit script;
    serviceConfig = {
      DynamicUser = true;
    }
    // serviceConfig;
  };
  wrapper = setuid: {
    inherit setuid;
    owner = "root";
    group = "root";
    source = "${pkgs.iputils}/bin/ping";
  };
in
{
  networking.hostName = "refused";
  system.stateVersion = "26.05";
  fediversity.k8s.runtime = "native";
  fediversity.k8s.podSecurity = "restricted";

  systemd.services = {
    fine = unit ''
      # systemd-run is only named here,
      echo "and journalctl here"
      /run/wrappers/bin/fine-link
    '' { };
    transient = unit "if systemd-run true; then :; fi" { };
    quoted = {
      serviceConfig.DynamicUser = true;
      serviceConfig.ExecStart = ''"${pkgs.systemd}/bin/busctl" "list"'';
    };
    profile = unit "/run/current-system/activate" { };
    fine-tool = unit "/run/current-system/sw/bin/git gc" { };
    sudo = unit "sudo true" { } // {
      path = [ "/run/wrappers" ];
    };
    bus = unit "true" { } // {
      requires = [ "dbus.socket" ];
    };
    reader = unit "ls /srv/share /srv/disk" { };
    login = {
      script = "true";
      serviceConfig.DynamicUser = true;
      serviceConfig.PAMName = "login";
    };
    root.script = "true";
  };
  boot.postBootCommands = "touch /run/booted";
  system.activationScripts = {
    seed = "mkdir -p /srv/seed";
    fine-empty = "";
  };
  security.wrappers = {
    fine-unused = wrapper true;
    fine-link = wrapper false;
  };
  fileSystems = {
    "/srv/share" = {
      device = "files.example.org:/share";
      fsType = "nfs";
    };
    "/srv/disk" = {
      device = "/dev/sdb";
      fsType = "ext4";
    };
  };
  # One of these has the number that the hash gives the other.
  users.groups.hashed = { };
  users.groups.numbered.gid = 58450;

  services.redis.servers = {
    fine.enable = true;
    guarded = {
      enable = true;
      requirePassFile = "/etc/redis-password";
    };
  };
}
