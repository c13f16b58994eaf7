# Whether the steps around a unit's main command, which root takes, can be left to `user`. They can
# if their text is known, and they only tend files in that user's own directories.
{
  config,
  lib,
  text,
  syntax,
  units,
  tmpfiles,
  ...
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
  script = syntax.withoutComments (
    lib.concatLines (
      lib.attrVals [ "preStart" "postStart" "preStop" "postStop" ] unit
      ++ map (step: step.text or "") steps
    )
  );

  matchesOf = pattern: text.matchesOf pattern script;
  tools = lib.splitString " " "cat chmod chown cp echo install ln mkdir mv rm touch umask";
  keywords = lib.splitString " " "do done else fi for function if then";
  variablesAndFunctions = map lib.head (matchesOf "([A-Za-z_]+)(=|\\(\\))");
  isHarmless = command: lib.elem (baseNameOf command) (tools ++ keywords ++ variablesAndFunctions);
  owners = map lib.last (matchesOf "(chown( +-[A-Za-z]+)* +| -o +| --owner[= ])([^ :]+)");

  ofRules = lib.catAttrs "path" (
    lib.filter (rule: rule.type == "d" && rule.user == user) tmpfiles.all
  );
  directories =
    lib.catAttrs "path" units.byName.${name}.directories
    ++ ofRules
    ++ [
      builtins.storeDir
      "/dev/null"
      "/tmp"
      "/var/tmp"
    ];
  # A script may name the directory in /var/lib that holds the user's own ones.
  isOwn =
    path: text.isIn directories path || dirOf path == "/var/lib" && lib.any (text.isBelow path) ofRules;
  # With no quotes, what follows a variable is no path of its own.
  paths = syntax.pathsIn (lib.replaceStrings [ "\"" ] [ "" ] script);
in
steps == [ ]
|| (
  lib.all isKnown steps
  && lib.all isHarmless (syntax.commandsIn (lib.replaceStrings [ "\\\n" ] [ " " ] script))
  && lib.all (owner: owner == user) owners
  && lib.all isOwn paths
)
