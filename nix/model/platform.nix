# Whether NixOS has a unit of this name on some nodes. An instance counts as its template, and a
# final `*` in `platform-units.json` stands for any ending.
let
  inherit (builtins)
    concatStringsSep
    fromJSON
    match
    readFile
    replaceStrings
    ;
  names = fromJSON (readFile ../platform-units.json);
  pattern = concatStringsSep "|" (map (replaceStrings [ "*" "@" ] [ ".*" "@.*" ]) names);
in
unit: match pattern unit != null
