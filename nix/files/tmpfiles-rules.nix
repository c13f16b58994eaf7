# The node's rules of tmpfiles, in the order in which systemd reads them.
{
  config,
  options,
  lib,
}:
let
  origins = import ../native/origins.nix { inherit config lib; };
  words = import ./words.nix { inherit lib; };
  filesOfSettings = origins.filesByName options.systemd.tmpfiles.settings;

  # `columns` is the line, or its start: the argument may be a package that is dear to evaluate.
  parse =
    {
      line,
      columns ? line,
      files ? [ ],
    }:
    let
      fields = words.escaped columns;
      fieldOf = fields: index: if index < lib.length fields then lib.elemAt fields index else "-";
      expand = lib.replaceStrings [ "%S" "%t" "%C" "%L" ] [ "/var/lib" "/run" "/var/cache" "/var/log" ];
    in
    lib.optional (builtins.match "[[:space:]]*(#.*)?" columns == null) {
      inherit line files;
      type = fieldOf fields 0;
      path = expand (lib.removeSuffix "/" (fieldOf fields 1));
      user = lib.removePrefix ":" (fieldOf fields 3);
      argument = expand (fieldOf (words.escaped line) 6);
      isPlatform = lib.all origins.isPlatform files;
    };

  escapeArgument = lib.strings.escapeC [
    "\t"
    "\n"
    "\r"
    " "
    "\\"
  ];
  ofSetting = name: path: entry: rec {
    columns = lib.concatMapStringsSep " " (field: "'${field}'") [
      entry.type
      path
      entry.mode
      entry.user
      entry.group
      entry.age
    ];
    line = "${columns} ${escapeArgument entry.argument}";
    files = filesOfSettings.${name};
  };

  # The lines of each file of tmpfiles.d, with the modules that define them.
  linesByName = lib.mapAttrs (
    name: paths:
    lib.concatLists (
      lib.mapAttrsToList (path: types: map (ofSetting name path) (lib.attrValues types)) paths
    )
  ) config.systemd.tmpfiles.settings;
  plainLines = lib.concatMap (
    { file, value }:
    map (line: {
      inherit line;
      files = [ file ];
    }) (lib.concatMap (lib.splitString "\n") value)
  ) (import ../definitions.nix options.systemd.tmpfiles.rules);
  lines = lib.concatLists (
    lib.attrValues (linesByName // { "00-nixos" = plainLines ++ linesByName."00-nixos" or [ ]; })
  );
in
{
  inherit parse;
  all = lib.concatMap parse lines;
}
