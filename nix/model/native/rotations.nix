# The node's rules of logrotate. Each runs in the container of the service that writes its logs,
# since a rule often signals that service's process.
{
  config,
  options,
  lib,
  pkgs,
  text,
  syntax,
  origins,
  readers,
  ...
}:
let
  inherit (config.services) logrotate;
  filesOf = origins.filesByName options.services.logrotate.settings;
  enabled = lib.filterAttrs (_: it: it.enable) logrotate.settings;

  lineOf =
    key: value:
    if text.matches "(first|last)action|pre(rotate|remove)|postrotate" key then
      "${key}\n${value}\nendscript"
    else if lib.isBool value then
      (if value then key else "no${key}")
    else if key == "frequency" then
      value
    else
      "${key} ${toString value}";
  linesOf =
    rule:
    lib.concatLines (
      lib.mapAttrsToList lineOf (
        lib.filterAttrs (_: value: value != null) (
          removeAttrs rule [
            "enable"
            "files"
            "global"
            "priority"
          ]
        )
      )
    );

  # The module of NixOS keeps these defaults to itself.
  defaults = {
    missingok = true;
    notifempty = true;
    frequency = "weekly";
    rotate = 4;
  };
  globals = lib.filter (it: it.global) (lib.attrValues (removeAttrs enabled [ "header" ]));
  header = lib.optional (logrotate.settings.header.enable or true) (
    defaults // enabled.header or { }
  );

  ruleOf =
    name: rule:
    let
      logs = map toString (lib.toList rule.files);
      # The part of the first log's path that is no pattern.
      directory = dirOf (lib.head (builtins.match "([^*?[]*).*" (text.plain (lib.head logs))) + "x");
      isWriter = unit: text.isIn (lib.catAttrs "path" (unit.directories ++ unit.writable)) directory;
      near = lib.concatMap readers.near ([ directory ] ++ map text.plain logs);
    in
    {
      name = lib.strings.sanitizeDerivationName name;
      inherit directory;
      writers = lib.filter isWriter near ++ readers.ofModules filesOf.${name} ++ near;
      text = ''
        ${lib.concatMapStrings linesOf (header ++ lib.sortProperties globals)}
        ${lib.concatMapStringsSep " " (it: "\"${it}\"") logs} {
        ${linesOf rule}}
      '';
    };
  rules = lib.mapAttrsToList ruleOf (
    lib.filterAttrs (
      name: it:
      logrotate.enable
      && name != "header"
      && !it.global
      && lib.toList it.files != [ ]
      && !lib.all origins.isPlatform filesOf.${name}
    ) enabled
  );
in
pod: services:
let
  runnable = lib.filter (it: !lib.hasSuffix "@" it.name) services;
  isDaemon = it: syntax.valueIn it.settings "Type" != "oneshot";
  place =
    rule:
    let
      own = lib.concatMap (writer: lib.filter (it: it.name == writer.name) runnable) rule.writers;
      # Root can rotate the logs of any user.
      anyone = lib.filter (it: it.user == "root") runnable ++ runnable;
      candidates = if readers.isUnclaimedFor pod rule.writers then anyone else own;
    in
    map (
      it:
      rule
      // {
        inherit (it) unit;
        path = "/etc/logrotate.d/${rule.name}";
      }
    ) (lib.take 1 (lib.filter isDaemon candidates ++ candidates));
  placed = lib.concatMap place rules;
in
{
  contents = map (it: { inherit (it) path text; }) placed;
  # `Rotation` of `runtime/pod-spec`.
  document = lib.mapAttrs (
    _:
    map (it: {
      inherit (it) name directory;
      command = [
        (lib.getExe pkgs.logrotate)
      ]
      ++ logrotate.extraArgs
      ++ [
        it.path
        "--state"
      ];
    })
  ) (builtins.groupBy (it: it.unit) placed);
}
