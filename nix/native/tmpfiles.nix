# The rules of tmpfiles that a pod's services rest on, in the order in which systemd reads them.
{
  config,
  options,
  lib,
  origins,
  unitText,
  readers,
  ...
}:
let
  filesOfSettings = origins.filesByName options.systemd.tmpfiles.settings;

  escapeArgument = lib.strings.escapeC [
    "\t"
    "\n"
    "\r"
    " "
    "\\"
  ];
  settingsLine =
    path: entry:
    lib.concatMapStringsSep " " (field: "'${field}'") [
      entry.type
      path
      entry.mode
      entry.user
      entry.group
      entry.age
    ]
    + " ${escapeArgument entry.argument}";

  # The lines of each file of tmpfiles.d, with the modules that define them.
  linesByName = lib.mapAttrs (
    name: paths:
    lib.concatLists (
      lib.mapAttrsToList (
        path: types:
        map (entry: {
          line = settingsLine path entry;
          files = filesOfSettings.${name};
        }) (lib.attrValues types)
      ) paths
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

  parse =
    { line, files }:
    let
      fields = map (match: lib.concatStrings (lib.remove null match)) (
        lib.filter lib.isList (
          builtins.split "\"([^\"]*)\"|'([^']*)'|([^[:space:]]+)" (unitText.plain line)
        )
      );
      field = index: if index < lib.length fields then lib.elemAt fields index else "-";
      path = lib.replaceStrings [ "%S" "%t" "%C" "%L" ] [ "/var/lib" "/run" "/var/cache" "/var/log" ] (
        lib.removeSuffix "/" (field 1)
      );
      isPlatform = lib.all origins.isPlatform files;
    in
    # The types x and X only keep a path from being cleaned up, and a pod cleans up nothing.
    lib.optional (builtins.match "[^#xX-].*" (field 0) != null) {
      inherit line path isPlatform;
      readers =
        readers.naming path
        ++ lib.optionals (!isPlatform) (readers.runningAs (field 3) ++ readers.ofModules files);
    };
  rules = lib.concatMap parse lines;
in
services:
lib.filter (
  rule: readers.isIn services rule.readers || rule.readers == [ ] && !rule.isPlatform
) rules
++ lib.concatMap (
  line:
  parse {
    inherit line;
    files = [ ];
  }
) (lib.uniqueStrings (lib.concatMap (service: service.tmpfiles) services))
