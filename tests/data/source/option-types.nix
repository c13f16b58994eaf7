# The options whose types in the source reader's table differ from their declarations.
let
  node = import ../../../nix/eval-node.nix { module = { }; };
  inherit (node) options;
  lib = import <nixpkgs/lib>;

  fields = set: lib.mapAttrs (_: declared) (removeAttrs set [ "_module" ]);

  declared =
    option:
    if !lib.isOption option then
      { group = fields option; }
    else if option.internal or false || option.readOnly or false || option.type.name == "package" then
      "ignored"
    else if option.highestPrio == 100 then
      { defined = type option.type; }
    else if option ? default then
      type option.type
    else
      { required = type option.type; };

  type =
    it:
    let
      inner = type it.nestedTypes.elemType;
      bounds = builtins.match ".*between ([0-9]+) and ([0-9]+).*" it.description;
    in
    {
      bool = "bool";
      str = "str";
      nonEmptyStr = "nonEmptyStr";
      path = "path";
      package = "ignored";
      intBetween.int = map lib.toInt bounds;
      unsignedInt16.int = map lib.toInt bounds;
      enum.enum = it.functor.payload.values;
      either.either = [
        (type it.nestedTypes.left)
        (type it.nestedTypes.right)
      ];
      nullOr.nullOr = inner;
      listOf.listOf = inner;
      attrsOf.attrsOf = inner;
      submodule.submodule = fields (it.getSubOptions [ ]);
    }
    .${it.name} or (
      if lib.hasPrefix "strMatching" it.name then
        "str"
      else
        throw "The source reader has no type for ${it.description}."
    );

  # NixOS declares a range as any set of ports, and then reads these two.
  range.listOf.submodule = lib.genAttrs [ "from" "to" ] (_: {
    required = type lib.types.port;
  });
  openPorts = set: {
    allowedTCPPorts = declared set.allowedTCPPorts;
    allowedUDPPorts = declared set.allowedUDPPorts;
    allowedTCPPortRanges = range;
    allowedUDPPortRanges = range;
  };
  inherit (options.networking) firewall;

  types = {
    "fediversity.podRoles" = declared options.fediversity.podRoles;
    "fediversity.k8s" = declared options.fediversity.k8s;
    "networking.domain" = declared options.networking.domain;
    "networking.hostName" = declared options.networking.hostName;
    "networking.hosts" = declared options.networking.hosts;
    "networking.firewall".group = openPorts firewall // {
      enable = declared firewall.enable;
      trustedInterfaces = declared firewall.trustedInterfaces;
      interfaces.attrsOf.submodule = openPorts (firewall.interfaces.type.getSubOptions [ ]);
    };
  };

  # An option that the table lacks is left to evaluation, so only the table's own are compared.
  differences =
    path: known: actual:
    if lib.isAttrs known && lib.isAttrs actual then
      lib.concatMap (name: differences (path ++ [ name ]) known.${name} actual.${name} or null) (
        lib.attrNames known
      )
    else
      lib.optional (known != actual) (lib.concatStringsSep "." path);
in
differences [ ] (lib.importJSON ../../../src/read/source/option-types.json) types
