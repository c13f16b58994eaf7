# The bundle of a node of a suite. See `node.nix` for the other arguments.
{
  node,
  hostAddress,
  paths,
  # The source of an earlier release, if that is to build the node in the place of this project.
  release ? null,
}:
let
  project = if release == null then ../../.. else /. + release;
  scenarios = builtins.head (
    builtins.filter builtins.pathExists [
      (project + "/tests/scenarios")
      # Release 117f154 has them here.
      (project + "/checks/scenarios")
    ]
  );
  evaluate = import (scenarios + "/node.nix");
  # The releases call the argument `testbed` by another name, so each that is not given here is empty.
  config = evaluate (
    builtins.mapAttrs (_: _: { }) (builtins.functionArgs evaluate)
    // {
      module = import ./node.nix {
        inherit
          hostAddress
          node
          paths
          scenarios
          ;
      };
      nixpkgs = <nixpkgs>;
    }
  );
in
derivation {
  name = "${baseNameOf node}.json";
  system = builtins.currentSystem;
  builder = "${builtins.storePath (builtins.fromJSON paths).busybox}/bin/sh";
  args = [
    "-c"
    ''echo "$text" > "$out"''
  ];
  text = import (project + "/nix/vm-test/bundle.nix") config;
}
// {
  inherit config;
}
