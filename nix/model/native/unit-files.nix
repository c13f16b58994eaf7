# The unit files of a pod: its services, what triggers them, and the targets between them.
{
  config,
  options,
  lib,
  text,
  syntax,
  names,
  origins,
  ...
}:
let
  inherit (config) systemd;
  inherit (syntax) listIn valueIn;
  inherit (text) plain forgetting;

  filesOf = lib.genAttrs [ "timer" "socket" "path" "target" ] (
    kind: origins.filesByName options.systemd."${kind}s"
  );
  others = lib.concatLists (
    lib.mapAttrsToList (
      unit: definition:
      let
        parts = builtins.match "(.*)[.](timer|socket|path|target)" unit;
        name = lib.head parts;
        kind = lib.last parts;
        files = filesOf.${kind}.${name} or [ ];
        text = lib.defaultTo "" definition.text;
        isPlatform = files != [ ] && lib.all origins.isPlatform files;
      in
      lib.optional (parts != null && definition.enable && !(kind == "target" && isPlatform)) {
        inherit
          unit
          name
          kind
          files
          text
          ;
        settings = syntax.settingsOf text;
      }
    ) systemd.units
  );
  targets = lib.filter (it: it.kind == "target") others;
  triggers = lib.filter (it: it.kind != "target") others;

  startedBy = { name, settings, ... }: syntax.triggered name settings;
  templateOf =
    unit:
    let
      parts = builtins.match "([^@]*@).+([.][a-z]+)" unit;
    in
    if parts == null then unit else lib.concatStrings parts;

  related =
    { settings, ... }:
    listIn settings [
      "Wants"
      "Requires"
      "Requisite"
      "BindsTo"
      "PartOf"
      "Upholds"
      "After"
      "Before"
      "OnFailure"
      "OnSuccess"
    ];
  linksOf =
    unit:
    lib.genAttrs [ "wantedBy" "requiredBy" "upheldBy" "aliases" ] (
      key: systemd.units.${unit}.${key} or [ ]
    );

  # Adds the triggers of these units, the targets that they name, and the targets that name them.
  withRelatives =
    found:
    let
      has = unit: lib.any (it: it.unit == unit || it.unit == templateOf unit) found;
      named = lib.concatMap (it: related it ++ lib.concatLists (lib.attrValues (linksOf it.unit))) found;
      # Nearly every target names one of those that every boot reaches.
      isOwn = unit: has unit && unit != "multi-user.target";
      new = lib.filter (it: !has it.unit) (
        lib.filter (it: has (startedBy it)) triggers
        ++ lib.filter (it: lib.elem it.unit named || lib.any isOwn (related it)) targets
      );
    in
    if new == [ ] then found else withRelatives (found ++ new);

  # What the manager gives every service, before the service's own settings.
  manager = systemd.settings.Manager or { };
  defaults =
    { settings, ... }:
    let
      variables = config.i18n.extraLocaleSettings // {
        LANG = config.i18n.defaultLocale;
      };
      inherited =
        key: values:
        let
          setting = builtins.match "Default(Environment|Limit.*|Timeout(Start|Stop)Sec|RestartSec)" key;
          hasNoTimeout = key == "DefaultTimeoutStartSec" && valueIn settings "Type" == "oneshot";
        in
        lib.optionals (setting != null && !hasNoTimeout) (
          map (value: "${lib.head setting}=${toString value}") (lib.toList values)
        );
    in
    lib.concatLines (
      [ "[Service]" ]
      ++ lib.mapAttrsToList (name: value: "Environment=${builtins.toJSON "${name}=${value}"}") variables
      ++ lib.concatLists (lib.mapAttrsToList inherited manager)
    );

  # NixOS puts systemd on the PATH of every service. /bin, which has the stand-ins, takes its place.
  withoutSystemd =
    service: text:
    let
      package = plain "${systemd.package}";
      standIns = map (
        tool: lib.nameValuePair "${package}/bin/${tool}" "/bin/${tool}"
      ) names.SYSTEMD_TOOLS;
      replacements = lib.listToAttrs standIns // {
        "${package}/bin:" = if needsRealTools then "/bin:${package}/bin:" else "/bin:";
        ":${package}/sbin" = "";
      };
      needsRealTools = lib.any (
        command: lib.hasPrefix "systemd-" command && !lib.elem command names.SYSTEMD_TOOLS
      ) service.commands;
      replaced = lib.replaceStrings (lib.attrNames replacements) (lib.attrValues replacements) text;
    in
    forgetting systemd.package replaced;

  # A package in `systemd.packages` may ship a unit that the node only amends. Evaluation cannot look
  # into a package, so the builder of the image puts that file before the node's text.
  shippers = lib.filter (
    { file, value }:
    !origins.isPlatform file && !lib.hasSuffix "/systemd-confinement.nix" file && value != [ ]
  ) (origins.definitionsOf options.systemd.packages);
  lacksEssence =
    { unit, settings, ... }:
    let
      essence = {
        service = "Exec(Start|Stop)";
        socket = "Listen.*";
        timer = "On.*";
        path = "Path.*|DirectoryNotEmpty";
        target = ".*";
      };
      pattern = essence.${lib.last (lib.splitString "." unit)};
    in
    !lib.any (key: builtins.match pattern key != null) (lib.attrNames settings);
  packagesOf =
    it:
    let
      sameFile = lib.filter ({ file, ... }: lib.elem (toString file) it.files) shippers;
      amends =
        lacksEssence it
        || lib.length (builtins.split "\n(ExecStart|Listen[A-Za-z]+|OnCalendar)=\n" it.text) > 1
        || lib.any ({ file, ... }: origins.isNixos (toString file)) sameFile;
    in
    lib.optionals (shippers != [ ] && amends) (
      lib.unique (
        map toString (
          lib.concatMap ({ value, ... }: value) (if sameFile == [ ] then shippers else sameFile)
        )
      )
    );

  programDirectoriesOf =
    service:
    let
      directoryOf = path: builtins.match "(${builtins.storeDir}/[^/]*/bin)(/.*)?" path;
      isOfUse =
        path: !lib.hasPrefix (plain "${systemd.package}") path && !lib.hasInfix "-unit-script-" path;
    in
    lib.filter isOfUse (map lib.head (lib.remove null (map directoryOf service.pathsOfPrograms)));

  textOf =
    it:
    if it ? kind then
      it.text
    else
      lib.optionalString (packagesOf it != [ ] && lacksEssence it) names.UNREAD_COMMAND
      + withoutSystemd it (defaults it + it.text);
in
# On one machine, the units of other pods would start those named in `pulledIn`.
services: pulledIn:
let
  found = withRelatives services;
  startersOf =
    it:
    let
      links = linksOf it.unit;
    in
    links
    // {
      wantedBy = lib.unique (
        links.wantedBy ++ lib.optional (!it ? kind && lib.elem it.name pulledIn) "multi-user.target"
      );
    };
  byUnit = describe: lib.listToAttrs (map (it: lib.nameValuePair it.unit (describe it)) found);
in
{
  units = byUnit (it: startersOf it // { text = textOf it; });
  shipped = lib.filterAttrs (_: packages: packages != [ ]) (byUnit packagesOf);
  path = lib.concatStringsSep ":" (
    lib.uniqueStrings (lib.concatMap programDirectoriesOf services ++ [ "/bin" ])
  );
  hasPersistentTimer = lib.any (it: syntax.isTrue (valueIn it.settings "Persistent")) found;
}
