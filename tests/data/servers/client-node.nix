# A database's node admits the pods of two others.
# manifests: - podSelector: matchLabels: app.kubernetes.io/managed-by: pod-roles app.kubernetes.io/name: app - namespaceSelector: matchLabels: kubernetes.io/metadata.name: shop podSelector: matchLabels: app.kubernetes.io/managed-by: pod-roles app.kubernetes.io/name: web ports: - port: 5432
# not says: warning
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  services.postgresql = {
    enable = true;
    enableTCPIP = true;
  };
  fediversity.k8s.served.ports.postgres = {
    port = 5432;
    sources.nodes = [
      "app"
      "shop/web"
    ];
  };
}
