# A pinned name hides the Service of another node.
# says: pins to 10.0.0.2, and that hides any Service
{
  networking.hostName = "app";
  system.stateVersion = "26.05";
  networking.hosts."10.0.0.2" = [ "db" ];
  services.miniflux = {
    enable = true;
    createDatabaseLocally = false;
    config = {
      CREATE_ADMIN = 0;
      DATABASE_URL = "postgres://miniflux@db/miniflux";
    };
  };
  fediversity.k8s.runtime = "native";
}
