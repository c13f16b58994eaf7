# Evaluates what uses our `writeShellApplication`s, and traces each as a line of JSON.
let
  lib = import <nixpkgs/lib>;
  root = toString ../../..;

  tracing = _: pkgs: {
    writeShellApplication =
      arguments:
      let
        script = pkgs.writeShellApplication arguments;
        place = builtins.unsafeGetAttrPos "name" arguments;
        excluded = map (check: "--exclude=${check}") arguments.excludeShellChecks or [ ];
        line = builtins.toJSON {
          file = lib.removePrefix "${root}/" place.file;
          inherit (arguments) name;
          inherit (script) text;
          flags = excluded ++ arguments.extraShellCheckFlags or [ ];
        };
      in
      if lib.hasPrefix root place.file or "" then builtins.trace line script else script;
  };

  inherit
    ((import ./evaluate.nix).node {
      example = "lldap";
      change = {
        nixpkgs.overlays = [ tracing ];
        # A user's text must not fail the check either.
        fediversity.lldap.groups = [ "Ada’s \"$friends\" `of` it's \\" ];
      };
    })
    config
    ;
in
[ config.fediversity.podRoles.services.lldap.companion ]
