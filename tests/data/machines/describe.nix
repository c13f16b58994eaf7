# What the tool reads of one of NixOS's test machines, with nothing added but the runtime.
{ name }:
let
  node = import ../../../nix/eval-node.nix {
    module = {
      imports = [ (import ./from-test.nix name) ];
      fediversity.k8s.runtime = "native";
    };
  };
  outputs = node.config.system.build.podRoles;
in
outputs.description // { tags = if outputs.isSound then outputs.tags else { }; }
