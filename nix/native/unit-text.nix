# Reads just enough of a unit file or a script to tell what it rests on. What the settings mean is
# the job of `crates/systemd-unit`.
{ lib, ... }:
let
  plain = builtins.unsafeDiscardStringContext;
  matchesOf = pattern: text: lib.filter lib.isList (builtins.split pattern (plain text));
  words = (import ../files/words.nix { inherit lib; }).escaped;
in
{
  inherit plain words;

  # The text, which no longer depends on the package unless it names a file in it.
  forgetting =
    package: text:
    let
      derivation = plain package.drvPath or "";
      context = builtins.getContext text;
      isNamed = lib.length (builtins.split (lib.escapeRegex (plain "${package}")) text) > 1;
    in
    if context.${derivation}.outputs or [ ] == [ "out" ] && !isNamed then
      builtins.appendContext (plain text) (removeAttrs context [ derivation ])
    else
      text;

  # For each key, its values in order. An empty value drops those before it, as in systemd.
  settingsOf =
    text:
    let
      assignments = builtins.groupBy lib.head (
        matchesOf "\n[ \t]*([A-Za-z]+)[ \t]*=[ \t]*([^\n]*)" (
          lib.replaceStrings [ "\\\n" ] [ " " ] "\n${text}"
        )
      );
      add = values: value: if value == "" then [ ] else values ++ [ value ];
    in
    lib.mapAttrs (_: all: lib.foldl' add [ ] (map lib.last all)) assignments;

  listIn = settings: keys: lib.concatMap (key: lib.concatMap words (settings.${key} or [ ])) keys;
  valueIn =
    settings: key: lib.last ([ null ] ++ lib.concatMap words (lib.takeEnd 1 (settings.${key} or [ ])));
  isTrue = value: value != null && builtins.match "1|y|yes|t|true|on" (lib.toLower value) != null;

  withoutComments =
    script: lib.concatStrings (lib.filter lib.isString (builtins.split "(^|\n)[ \t]*#[^\n]*" script));

  # The absolute paths in a text. systemd lets a path start with a sign such as `-`.
  pathsIn =
    text:
    lib.concatMap (
      token:
      let
        path = builtins.match "[-+@]*(/[^/].*[^/.])[/.]*" (lib.head token);
      in
      lib.optional (path != null) (lib.replaceStrings [ "/var/run/" ] [ "/run/" ] (lib.head path))
    ) (matchesOf "([-A-Za-z0-9_.+@}/]+)" text)
    # One with a space in it stands in quotes, or has a backslash there.
    ++
      lib.concatMap (it: map (word: lib.head (builtins.match "[-+]*(.*)" word)) (words (lib.head it)))
        (
          matchesOf "([\"'][-+]*/[^\"' \n$]+ [^\"'\n$]*[\"']|/[-A-Za-z0-9_./]+(\\\\ [-A-Za-z0-9_./]+)+)" text
        );

  # The words of a script that stand where a command does, each with its directory if it has one.
  commandsIn =
    script:
    map lib.last (
      matchesOf "(^|[\n;|&(`])[ \t]*((if|then|else|do|while|until|exec|!)[ \t]+)*[-+@:!]*([-A-Za-z0-9_.+/]+)" script
    );
}
