# An empty directory of the main claim cannot stand in for the files of a server.
# expect: state-off-volume /mnt/nas/My Photos
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  fileSystems."/mnt/nas" = {
    device = "nas:/export";
    fsType = "nfs";
  };
  systemd.services.app.serviceConfig = {
    ExecStart = "/bin/app";
    ReadWritePaths = [ ''"/mnt/nas/My Photos"'' ];
  };
}
