# The web site as native pods, at each level of Pod Security.
let
  at = level: {
    imports = [ ../probe/site-pods.nix ];
    fediversity.k8s = {
      namespace = "native-${level}";
      runtime = "native";
      podSecurity = level;
    };
  };
in
{
  vm = null;
  nodes = {
    baseline = at "baseline";
    restricted = at "restricted";
    restricted-debug = {
      imports = [ (at "restricted") ];
      systemd.services.site-worker.environment.LOG_LEVEL = "debug";
    };
  };
}
