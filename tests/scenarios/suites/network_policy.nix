{
  nodes.guarded = {
    imports = [ ../probe/split.nix ];
    fediversity.k8s.namespace = "guarded";
  };
}
