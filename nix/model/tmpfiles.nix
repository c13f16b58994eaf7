# The node's rules of tmpfiles, in the order in which systemd reads them.
{
  config,
  options,
  lib,
  words,
  syntax,
  origins,
  ...
}:
let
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
      expand = syntax.expand null;
    in
    lib.optional (builtins.match "[[:space:]]*(#.*)?" columns == null) {
      inherit line columns files;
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
  # The link to a loader of foreign programs is left out. No pod can make it, and its target takes a
  # second nixpkgs to evaluate.
  definitions = lib.filter ({ file, ... }: file != "${origins.nixos}/config/ldso.nix") (
    origins.definitionsOf options.systemd.tmpfiles.rules
  );
  plainLines = lib.concatMap (
    { file, value }:
    map (line: {
      inherit line;
      files = [ file ];
    }) (lib.concatMap (lib.splitString "\n") value)
  ) definitions;
  lines = lib.concatLists (
    lib.attrValues (linesByName // { "00-nixos" = plainLines ++ linesByName."00-nixos" or [ ]; })
  );
in
{
  inherit parse;
  all = lib.concatMap parse lines;
}
