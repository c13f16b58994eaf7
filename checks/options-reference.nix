# The text of docs/options.md:
#   nix-instantiate --eval --strict --raw checks/options-reference.nix > docs/options.md
let
  inherit (import ../nix/eval-node.nix { module = { }; }) options pkgs;
  inherit (pkgs) lib;

  shown = lib.filter (option: option.visible && !option.internal) (
    lib.optionAttrSetToDocList options.fediversity
  );
  value =
    label: literal:
    let
      text = lib.concatStringsSep " " (map lib.trim (lib.splitString "\n" (lib.trim literal.text)));
    in
    " ${label}: ${if literal._type == "literalMD" then text else "`${text}`"}.";
  entry = option: ''

    ### `${option.name}`

    ${lib.trim option.description}

    Type: ${option.type}${lib.optionalString option.readOnly ", read-only"}.${
      lib.optionalString (option ? default) (value "Default" option.default)
    }${lib.optionalString (option ? example) (value "Example" option.example)}
  '';
  groups = builtins.groupBy (option: lib.elemAt option.loc 1) shown;
  first = [
    "podRoles"
    "k8s"
  ];
  section = group: "\n## fediversity.${group}\n${lib.concatMapStrings entry groups.${group}}";
in
''
  # Options

  `checks/options-reference.nix` generates this page from the modules.
''
+ lib.concatMapStrings section (first ++ lib.attrNames (removeAttrs groups first))
