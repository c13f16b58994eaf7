# The volume at the source of a bind is mounted at its target.
# manifests: mountPath: /var/lib/postgresql name: v-data
{
  networking.hostName = "store";
  system.stateVersion = "26.05";
  services.postgresql.enable = true;
  systemd.mounts = [
    {
      what = "/nix/persist/var/lib/postgresql";
      where = "/var/lib/postgresql";
      type = "none";
      options = "bind";
      wantedBy = [ "local-fs.target" ];
    }
  ];
  fediversity.k8s.runtime = "native";
  fediversity.k8s.volumes.data.path = "/nix/persist/var/lib/postgresql";
}
