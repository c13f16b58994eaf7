# A backup that stops is the first thing said.
# begins: WARNING: THE BACKUP `borgbackup-job-daily` STOPS
{ pkgs, ... }:
{
  networking.hostName = "media";
  system.stateVersion = "26.05";
  services.nginx.enable = true;
  systemd.services.borgbackup-job-daily.path = [ pkgs.zfs ];
  services.borgbackup.jobs.daily = {
    preHook = ''
      set=$(findmnt -no SOURCE /var/lib/media)
      zfs snapshot "$set@nightly"
    '';
    paths = [ "/var/lib/media/.zfs/snapshot/nightly" ];
    repo = "backup@backup.example.org:media";
    encryption.mode = "none";
    startAt = "daily";
  };
}
