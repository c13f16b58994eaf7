# Written by `pod-roles generate`: a path as a URL spells it, with `%20` for a space.
#
# Nix has no function that gives the number of a byte. So each byte is cut out of a character that
# has it in UTF-8, and that character is read from JSON.
path:
let
  inherit (builtins) filter genList substring;
  digit = n: substring n 1 "0123456789ABCDEF";
  hex = n: digit (n / 16) + digit (n - n / 16 * 16);
  escape = n: "\\u${hex (n / 256)}${hex (n - n / 256 * 256)}";
  byteOf = at: escapes: substring at 1 (builtins.fromJSON ''"${escapes}"'');
  max = a: b: if a > b then a else b;

  byte =
    n:
    if n < 128 then
      byteOf 0 (escape n)
    else if n < 192 then
      byteOf 1 (escape n)
    else if n < 224 then
      byteOf 0 (escape ((n - 192) * 64))
    else if n < 240 then
      byteOf 0 (escape (max 2048 ((n - 224) * 4096)))
    else
      byteOf 0 (escape (max 55296 (55232 + (n - 240) * 256)) + "\\uDC00");

  isInUtf8 = n: n != 0 && n != 192 && n != 193;
  isPlain = n: n < 128 && builtins.match "[-./_0-9A-Za-z]" (byte n) != null;
  escaped = filter (n: isInUtf8 n && !isPlain n) (genList (n: n) 245);
in
builtins.replaceStrings (map byte escaped) (map (n: "%${hex n}") escaped) (toString path)
