# The record of each service: who runs it, and what it reads and writes. Whatever else asks about a
# service asks this record.
{
  config,
  lib,
  text,
  words,
  syntax,
  services,
  placement,
  facts,
  definitions,
  ...
}:
let
  inherit (config) systemd;
  inherit (syntax) listIn valueIn;
  inherit (text) plain;

  isListed = name: placement.listsOf ? ${name} || placement.serviceRolesOf ? ${name};

  # What the text of a service says. An instance comes with the text of its template before its own.
  read =
    name: unitText:
    let
      settings = syntax.settingsOf (syntax.expand name unitText);
      isDynamic = syntax.isTrue (valueIn settings "DynamicUser");
      valuesOf =
        pattern:
        lib.concatLists (lib.attrValues (lib.filterAttrs (key: _: text.matches pattern key) settings));
      script = lib.concatLines (
        valuesOf "Exec(Condition|Start|Reload|Stop).*"
        ++ map (it: syntax.withoutComments (plain it)) (scriptsOf name)
      );
    in
    {
      inherit settings isDynamic script;
      user = lib.defaultTo (if isDynamic then syntax.prefixOf name else "root") (valueIn settings "User");
      group = valueIn settings "Group";
      supplementaryGroups = listIn settings [ "SupplementaryGroups" ];
      # The program of a setting may stand in quotes.
      commands =
        syntax.commandsIn script
        ++ lib.concatMap (line: syntax.commandsIn (toString (lib.take 1 (words.escaped line)))) (
          lib.filter (text.matches "[-+@:!]*[\"'].*") (valuesOf "Exec(Condition|Start|Reload|Stop).*")
        );
      pathsOfPrograms = syntax.pathsIn (script + lib.concatLines (valuesOf "Environment"));

      # The directories that systemd makes for it.
      directories = lib.concatLists (
        lib.mapAttrsToList (
          key: root:
          map (word: rec {
            inherit key root;
            name = lib.removeSuffix "/" (lib.head (lib.splitString ":" word));
            path = "${root}/${name}";
          }) (listIn settings [ key ])
        ) syntax.directoryRoots
      );
      # The paths of `ReadWritePaths=`, each with whether it may be missing.
      writable = lib.concatMap (
        word:
        map (path: {
          inherit path;
          isOptional = lib.hasPrefix "-" word;
        }) (lib.defaultTo [ ] (builtins.match "-?[+]?(/.*)" word))
      ) (lib.concatMap words.literal (valuesOf "ReadWrite(Paths|Directories)"));
      # The settings that may name a path which must exist.
      namingSettings = valuesOf "Environment.*|(Load|Set)Credential.*|WorkingDirectory|PIDFile|Standard.*|(Bind|Read).*Paths|RequiresMountsFor|(Condition|Assert).*";
    };

  withTemplate =
    name:
    lib.unique [
      (placement.templateOf name)
      name
    ];
  definedAs =
    name:
    map (it: systemd.services.${it}) (lib.filter (it: systemd.services ? ${it}) (withTemplate name));

  # The scripts whose text evaluation can see. One that a string refers to is known only once built.
  scriptsOf =
    name:
    lib.concatMap (
      it:
      lib.attrVals syntax.scriptOptions it
      ++ lib.filter lib.isString (
        map (value: value.text or null) (lib.concatMap lib.toList (lib.attrValues it.serviceConfig))
      )
    ) (definedAs name);

  record =
    name:
    {
      enable,
      platform,
      files,
    }:
    let
      described = map (it: definitions.units."${it}.service" or { }) (withTemplate name);
      own = read name (lib.concatLines (lib.catAttrs "text" described));
      stated = facts.of name;
      listedAs = if isListed name then name else placement.templateOf name;

      # A package on the PATH is left out, since it is dear to instantiate and holds no data.
      namedByOptions = lib.concatMap (
        it:
        map (value: if lib.isPath value then "${value}" else toString value) (
          lib.flatten (it.restartTriggers ++ it.reloadTriggers) ++ lib.filter lib.isString it.path
        )
      ) (definedAs name);
      # NixOS puts the `configData` of a modular service here, and a program may know that by itself.
      configData = lib.optional (placement.serviceRolesOf ? ${name}) "/etc/system-services/${name}";
      configured = map lib.last (lib.concatLists (lib.catAttrs "configuration" described));
      mentions = plain (
        lib.concatLines ([ own.script ] ++ own.namingSettings ++ namedByOptions ++ configData ++ configured)
      );
    in
    own
    // {
      inherit name files mentions;
      unit = "${name}.service";
      facts = stated;
      # The name under which a list has it. An instance that no list names follows its template.
      inherit listedAs;
      # NixOS's own units run only where NixOS boots, unless a list names them.
      isRun = enable && (!platform || isListed listedAs);
      # A daemon may start as root, and leave its work to another user.
      worker = {
        user = lib.defaultTo own.user stated.user;
        group = lib.defaultTo own.group stated.group;
      };
      # All that it may read or write.
      paths = lib.uniqueStrings (syntax.pathsIn mentions ++ lib.catAttrs "path" own.directories);
    };

  byName = lib.filterAttrs (_: unit: unit.isRun) (lib.mapAttrs record services);
  all = lib.attrValues byName;
in
{
  # The services that some pod or machine runs.
  inherit byName all;
  inherit read;

  # Those that a list stands for.
  named = list: lib.filter (unit: lib.elem unit.listedAs list || lib.elem unit.name list) all;
}
