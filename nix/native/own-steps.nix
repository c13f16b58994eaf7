# Whether the steps around a unit's main command, which root takes, can be left to `user`. They can
# if their text is known, and they only tend files in that user's own directories.
{
  config,
  lib,
  unitText,
}:
name: user:
let
  unit = config.systemd.services.${name};
  steps = lib.concatMap (key: lib.toList unit.serviceConfig.${key} or [ ]) [
    "ExecCondition"
    "ExecStartPre"
    "ExecStartPost"
    "ExecStop"
    "ExecStopPost"
  ];
  # NixOS makes a `unit-script` of `preStart` and its like.
  isKnown = step: step ? text || lib.hasInfix "-unit-script-" (toString step);
  script = unitText.withoutComments (
    lib.concatLines (
      lib.attrVals [ "preStart" "postStart" "preStop" "postStop" ] unit
      ++ map (step: step.text or "") steps
    )
  );

  matchesOf = pattern: lib.filter lib.isList (builtins.split pattern (unitText.plain script));
  tools = lib.splitString " " "cat chmod chown cp echo install ln mkdir mv rm touch umask";
  keywords = lib.splitString " " "do done else fi for function if then";
  variablesAndFunctions = map lib.head (matchesOf "([A-Za-z_]+)(=|\\(\\))");
  isHarmless = command: lib.elem (baseNameOf command) (tools ++ keywords ++ variablesAndFunctions);
  owners = map lib.last (matchesOf "(chown( +-[A-Za-z]+)* +| -o +| --owner[= ])([^ :]+)");

  ofUnit =
    key: root: map (it: "${root}/${it}") (unitText.words (toString unit.serviceConfig.${key} or ""));
  ofRules = map (rule: lib.elemAt rule 1) (
    lib.filter (rule: lib.length rule > 3 && lib.head rule == "d" && lib.elemAt rule 3 == user) (
      map unitText.words config.systemd.tmpfiles.rules
    )
  );
  directories =
    ofUnit "RuntimeDirectory" "/run"
    ++ ofUnit "StateDirectory" "/var/lib"
    ++ ofRules
    ++ [
      builtins.storeDir
      "/dev/null"
      "/tmp"
      "/var/tmp"
    ];
  isIn = directory: path: lib.hasPrefix "${directory}/" "${path}/";
  # A script may name the directory in /var/lib that holds the user's own ones.
  isOwn =
    path:
    lib.any (it: isIn it path) directories || dirOf path == "/var/lib" && lib.any (isIn path) ofRules;
  # With no quotes, what follows a variable is no path of its own.
  paths = unitText.pathsIn (lib.replaceStrings [ "\"" ] [ "" ] script);
in
steps == [ ]
|| (
  lib.all isKnown steps
  && lib.all isHarmless (unitText.commandsIn (lib.replaceStrings [ "\\\n" ] [ " " ] script))
  && lib.all (owner: owner == user) owners
  && lib.all isOwn paths
)
