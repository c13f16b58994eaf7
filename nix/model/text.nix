# Searches in strings and paths.
{ lib, ... }:
rec {
  # The text of a value, which makes nothing depend on the store paths in it.
  plain = value: builtins.unsafeDiscardStringContext (toString value);

  matches = pattern: text: builtins.match pattern text != null;
  # The groups of each match.
  matchesOf = pattern: text: lib.filter lib.isList (builtins.split pattern (plain text));

  # Whether the path is the directory, or lies in it.
  isBelow = directory: path: lib.hasPrefix "${lib.removeSuffix "/" directory}/" "${path}/";
  isIn = directories: path: lib.any (directory: isBelow directory path) directories;

  # The text, which no longer depends on the package unless it names a file in it.
  forgetting =
    package: text:
    let
      derivation = plain package.drvPath or "";
      context = builtins.getContext text;
      isNamed = matchesOf (lib.escapeRegex (plain package)) text != [ ];
    in
    if context.${derivation}.outputs or [ ] == [ "out" ] && !isNamed then
      builtins.appendContext (plain text) (removeAttrs context [ derivation ])
    else
      text;
}
