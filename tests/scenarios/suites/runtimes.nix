# The web site under each runtime, with one claim for each level of Pod Security.
let
  node = runtime: level: {
    name = "${runtime}-${level}";
    value = {
      imports = [ ../probe/site-pods.nix ];
      fediversity.k8s = {
        inherit runtime;
        namespace = "runtimes-${level}";
        podSecurity = level;
      };
    };
  };
in
{
  vm = null;
  nodes = builtins.listToAttrs [
    (node "systemd" "baseline")
    (node "native" "baseline")
    (node "systemd" "restricted")
    (node "native" "restricted")
  ];
}
