{
  nodes.units = {
    imports = [ ../probe/split.nix ];
    fediversity.k8s.namespace = "units";
  };
}
