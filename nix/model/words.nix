# Splits a line into words as systemd does: at white space outside quotes, with the quotes dropped.
# `runtime/systemd-unit/src/syntax.rs` is the twin.
{ lib, text, ... }:
let
  inherit (text) matchesOf;
  inDoubleQuotes = ''"(([^"\]|\\.)*)"'';
  inSingleQuotes = "'(([^'\\]|\\\\.)*)'";
  part = ''${inDoubleQuotes}|${inSingleQuotes}|(\\.|[^[:space:]"'\]+)'';
  unquoted =
    word:
    lib.concatMapStrings (lib.findFirst (group: group != null) "") (matchesOf part (lib.head word));

  replacing =
    pattern: replace: text:
    lib.concatMapStrings (it: if lib.isList it then replace (lib.head it) else it) (
      builtins.split pattern text
    );
  wordsWith = unescape: text: map (word: unescape (unquoted word)) (matchesOf "((${part})+)" text);

  number = literal: (fromTOML "it = ${literal}").it;
  character = code: (fromTOML ''it = "\U${lib.fixedWidthString 8 "0" (lib.toHexString code)}"'').it;
  # Nix has no literal for a byte above 127, so it is cut from a character that has it in UTF-8.
  byte =
    code:
    let
      first = it: lib.substring 0 1 (character it);
    in
    if code < 128 then
      character code
    else if code < 192 then
      lib.substring 1 1 (character code)
    else if code < 224 then
      first ((code - 192) * 64)
    else if code < 240 then
      first (lib.max 2048 ((code - 224) * 4096))
    else
      first (lib.max 65536 ((code - 240) * 262144));
  letters = {
    n = "\n";
    r = "\r";
    s = " ";
    t = "\t";
    a = character 7;
    b = character 8;
    f = character 12;
    v = character 11;
  };
  ofC =
    escape:
    if lib.stringLength escape == 1 then
      letters.${escape} or escape
    else if lib.hasPrefix "x" escape then
      byte (number "0${escape}")
    else if builtins.match "[uU].*" escape != null then
      character (number "0x${lib.substring 1 8 escape}")
    else
      byte (number "0o${escape}");
in
{
  # For tmpfiles.d, commands and `StateDirectory=`, which know the escapes of C.
  escaped = wordsWith (
    replacing ''\\(x[[:xdigit:]]{2}|[0-3][0-7]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)'' ofC
  );

  # For `ReadWritePaths=` and its like, where a backslash only protects the next character.
  literal = wordsWith (replacing ''\\(.)'' lib.id);
}
