# Short ways to declare the kinds of options that occur often.
lib:
let
  inherit (lib) mkOption types;
in
rec {
  withDefault =
    type: default: example: description:
    mkOption {
      inherit
        type
        default
        example
        description
        ;
    };
  required =
    type: example: description:
    mkOption { inherit type example description; };
  optional = type: withDefault (types.nullOr type) null;
  text = withDefault types.nonEmptyStr;
  texts = withDefault (types.listOf types.nonEmptyStr) [ ];
  textsByName = withDefault (types.attrsOf types.str) { };
  flag = withDefault types.bool false true;
  # Entries by name, each with these options.
  entries = options: withDefault (types.attrsOf (types.submodule { inherit options; })) { };

  # Fields of a Kubernetes object.
  object = types.attrsOf types.anything;
  runtime = types.enum [
    "systemd"
    "native"
  ];
}
