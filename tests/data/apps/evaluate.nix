# Evaluates an example with a change, on real NixOS.
rec {
  node =
    {
      example,
      change ? { },
      method ? "k8s",
    }:
    import ../../../nix/eval-node.nix {
      inherit method;
      module.imports = [
        ../../../modules/apps
        (../../../examples + "/${example}/node.nix")
        change
      ];
    };

  # The messages of the applications' failed assertions, each of which must have a code. Those of
  # NixOS would cost most of the time.
  refusals =
    case:
    let
      inherit (node case) lib options;
      ours = definition: lib.hasPrefix (toString ../../../modules/apps) definition.file;
    in
    map (failed: builtins.deepSeq failed.refusal failed.message) (
      lib.filter (each: !each.assertion) (
        lib.concatMap (definition: definition.value) (
          lib.filter ours options.assertions.definitionsWithLocations
        )
      )
    );
}
