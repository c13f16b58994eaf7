# Turns the machines of a NixOS test into nodes of native pods. `pod_machine.py` runs the test's script
# against them, and reads the file that this function returns.
{
  pkgs,
  # The result of `runNixOSTest`, or the module that it takes.
  test,
  # A further module for each node.
  module,
}:
let
  inherit (pkgs) lib;
  original = if test ? extend then test else pkgs.testers.runNixOSTest test;
  inherit
    (original.extend {
      modules = [
        {
          defaults.imports = [
            ../../modules/apps
            ../../modules/k8s-pod.nix
            (import ./test-node.nix script)
            module
          ];
        }
      ];
    })
    config
    ;
  script = config.testScriptString;
  nodes = config.nodes // config.containers or { };
in
pkgs.writeText "${config.name}-pods.json" (
  builtins.toJSON {
    inherit script;
    machines = lib.mapAttrs (name: node: {
      inherit (node.fediversity.k8s) namespace;
      node = node.networking.hostName;
      deploy = "bash ${./deploy.sh} ${pkgs.writeText "${name}.json" (import ./bundle.nix node)}";
    }) nodes;
  }
)
// {
  inherit nodes;
}
