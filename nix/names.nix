# The constants of `crates/pod-spec/src/names.rs`, by their names there.
let
  source = builtins.readFile ../crates/pod-spec/src/names.rs;
  constants = builtins.filter builtins.isList (
    builtins.split "\npub const ([A-Z_]+): [^=]+= ([^;]+);" source
  );
in
builtins.listToAttrs (
  map (constant: {
    name = builtins.head constant;
    value = builtins.fromJSON (builtins.elemAt constant 1);
  }) constants
)
