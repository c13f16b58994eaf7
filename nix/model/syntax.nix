# Reads just enough of a unit file or a script to tell what it rests on. What the settings mean in a
# pod is the job of `runtime/systemd-unit`.
{
  lib,
  text,
  words,
  ...
}:
let
  inherit (text) matches matchesOf;
in
rec {
  # The options of `systemd.services.<name>` that NixOS makes into scripts.
  scriptOptions = [
    "preStart"
    "script"
    "postStart"
    "reload"
    "preStop"
    "postStop"
  ];

  directoryRoots = {
    RuntimeDirectory = "/run";
    StateDirectory = "/var/lib";
    CacheDirectory = "/var/cache";
    LogsDirectory = "/var/log";
    ConfigurationDirectory = "/etc";
  };

  # `BOOT_TARGETS` of `runtime/systemd-unit`. A test holds the two lists together.
  bootTargets = map (name: "${name}.target") [
    "default"
    "multi-user"
    "basic"
    "sysinit"
    "local-fs"
    "remote-fs"
    "sockets"
    "timers"
    "paths"
    "network-pre"
    "network"
    "network-online"
  ];

  # For the value of an option, or for a word of a unit file.
  isTrue = value: matches "1|y|yes|t|true|on" (lib.toLower (toString value));

  # `a` for the service `a@b`.
  prefixOf = name: lib.head (lib.splitString "@" name);

  # Replaces the specifiers of directories, and those that the name of a service settles, if one is
  # given. `%%` stays, so that the rest can be told from a percent sign.
  expand =
    name:
    let
      ofName = {
        "%p" = prefixOf name;
      }
      // lib.optionalAttrs (!lib.hasSuffix "@" name) {
        "%N" = name;
        "%n" = "${name}.service";
        "%i" = lib.concatStringsSep "@" (lib.tail (lib.splitString "@" name));
      };
      values = lib.optionalAttrs (name != null) ofName // {
        "%%" = "%%";
        "%t" = directoryRoots.RuntimeDirectory;
        "%S" = directoryRoots.StateDirectory;
        "%C" = directoryRoots.CacheDirectory;
        "%L" = directoryRoots.LogsDirectory;
        "%E" = directoryRoots.ConfigurationDirectory;
      };
    in
    lib.replaceStrings (lib.attrNames values) (lib.attrValues values);

  # The reverse: a text in which systemd finds no specifier.
  escape = lib.replaceStrings [ "%" ] [ "%%" ];

  # Lines to put after the text of a service.
  dropIn = lines: lib.optionalString (lines != [ ]) "\n[Service]\n${lib.concatLines lines}";

  # For each key, its values in order. An empty value drops those before it, as in systemd.
  settingsOf =
    unit:
    let
      assignments = builtins.groupBy lib.head (
        matchesOf "\n[ \t]*([A-Za-z]+)[ \t]*=[ \t]*([^\n]*)" (
          lib.replaceStrings [ "\\\n" ] [ " " ] "\n${unit}"
        )
      );
      add = values: value: if value == "" then [ ] else values ++ [ value ];
    in
    lib.mapAttrs (_: all: lib.foldl' add [ ] (map lib.last all)) assignments;

  listIn =
    settings: keys: lib.concatMap (key: lib.concatMap words.escaped (settings.${key} or [ ])) keys;
  valueIn =
    settings: key:
    lib.last ([ null ] ++ lib.concatMap words.escaped (lib.takeEnd 1 (settings.${key} or [ ])));

  # The full name of the unit that the timer, socket or path of this name starts. `settings` are its
  # `timerConfig` or the like, or the result of `settingsOf`.
  triggered =
    name: settings:
    let
      values = key: lib.toList (lib.defaultTo [ ] settings.${key} or null);
      stem = if lib.any isTrue (lib.takeEnd 1 (values "Accept")) then "${prefixOf name}@" else name;
    in
    lib.head (values "Unit" ++ lib.reverseList (values "Service") ++ [ "${stem}.service" ]);

  withoutComments =
    script: lib.concatStrings (lib.filter lib.isString (builtins.split "(^|\n)[ \t]*#[^\n]*" script));

  # The characters of which `pathsIn` takes a path to be made.
  pathCharacters = "-A-Za-z0-9_.+@}/";

  # The absolute paths in a text. One may follow a sign of systemd, a short flag, or `file://`.
  pathsIn =
    script:
    lib.concatMap (
      token:
      let
        path = builtins.match "([-+@]*|-[A-Za-z]|//)(/[^/].*[^/.])[/.]*" (lib.head token);
      in
      lib.optional (path != null) (lib.replaceStrings [ "/var/run/" ] [ "/run/" ] (lib.last path))
    ) (matchesOf "([${pathCharacters}]+)" script)
    # One with a space in it stands in quotes, or has a backslash there.
    ++
      lib.concatMap
        (it: map (word: lib.head (builtins.match "[-+]*(.*)" word)) (words.escaped (lib.head it)))
        (
          matchesOf "([\"'][-+]*/[^\"' \n$]+ [^\"'\n$]*[\"']|/[-A-Za-z0-9_./]+(\\\\ [-A-Za-z0-9_./]+)+)" script
        );

  # The words of a script that stand where a command does, each with its directory if it has one.
  commandsIn =
    script:
    map lib.last (
      matchesOf "(^|[\n;|&(`])[ \t]*((if|then|else|do|while|until|exec|!)[ \t]+)*[-+@:!]*([-A-Za-z0-9_.+/]+)" script
    );
}
