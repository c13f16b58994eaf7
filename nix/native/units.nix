# The services of the node that some pod or machine runs, each with what it rests on.
{
  config,
  lib,
  origins,
  unitText,
  families,
  ...
}:
let
  inherit (config) systemd;
  inherit (unitText) listIn valueIn;
  facts = import ../facts.nix { inherit config lib; };
  placement = import ../placement.nix facts;

  isListed = name: placement.listsOf ? ${name} || placement.serviceRolesOf ? ${name};
  isRun =
    name:
    { enable, platform, ... }:
    enable
    && !origins.decrypts name
    && (!platform || isListed name || isListed (placement.templateOf name));
  textOf = name: lib.defaultTo "" (systemd.units."${name}.service".text or null);

  directoryRoots = {
    RuntimeDirectory = "/run";
    StateDirectory = "/var/lib";
    CacheDirectory = "/var/cache";
    LogsDirectory = "/var/log";
    ConfigurationDirectory = "/etc";
  };

  # The scripts whose text evaluation can see. One that a string refers to is known only once built.
  scriptsOf =
    name:
    let
      definition = systemd.services.${name};
      settings = lib.concatMap lib.toList (lib.attrValues definition.serviceConfig);
    in
    lib.optionals (systemd.services ? ${name}) (
      lib.attrVals [ "preStart" "script" "postStart" "reload" "preStop" "postStop" ] definition
      ++ lib.filter lib.isString (map (value: value.text or null) settings)
    );

  service =
    name:
    { files, ... }:
    let
      template = placement.templateOf name;
      prefix = lib.head (lib.splitString "@" name);
      instance = lib.removePrefix template name;
      expand =
        lib.replaceStrings
          [ "%i" "%p" "%N" "%S" "%t" "%E" ]
          [
            instance
            prefix
            name
            "/var/lib"
            "/run"
            "/etc"
          ];

      family = families name (textOf name);
      inherited = lib.optionalString (template != name) (textOf template);
      settings = unitText.settingsOf (expand "${inherited}\n${family.text}");
      valuesOf =
        pattern:
        lib.concatLists (
          lib.attrValues (lib.filterAttrs (key: _: builtins.match pattern key != null) settings)
        );

      script = lib.concatLines (
        valuesOf "Exec(Condition|Start|Reload|Stop).*"
        ++ map (text: unitText.withoutComments (unitText.plain text)) (scriptsOf name)
      );
      pathsOfPrograms = unitText.pathsIn (script + lib.concatLines (valuesOf "Environment"));
      triggers = lib.flatten (
        systemd.services.${name}.restartTriggers or [ ] ++ systemd.services.${name}.reloadTriggers or [ ]
      );
      isDynamic = unitText.isTrue (valueIn settings "DynamicUser");
    in
    family
    // {
      inherit
        name
        prefix
        settings
        isDynamic
        pathsOfPrograms
        ;
      unit = "${name}.service";
      files = map toString files;
      user = lib.defaultTo (if isDynamic then prefix else "root") (valueIn settings "User");
      group = valueIn settings "Group";
      supplementaryGroups = listIn settings [ "SupplementaryGroups" ];
      commands = unitText.commandsIn script;
      paths = lib.uniqueStrings (
        pathsOfPrograms
        ++ family.paths
        ++ unitText.pathsIn (
          lib.concatLines (
            valuesOf "EnvironmentFile|LoadCredential|WorkingDirectory|PIDFile|Standard.*|(Bind|Read).*Paths|RequiresMountsFor|(Condition|Assert).*"
            ++ map (trigger: if lib.isPath trigger then "${trigger}" else toString trigger) triggers
          )
        )
        ++ lib.concatLists (
          lib.mapAttrsToList (
            key: root: map (word: "${root}/${lib.head (lib.splitString ":" word)}") (listIn settings [ key ])
          ) directoryRoots
        )
      );
    };

  services = lib.mapAttrsToList service (lib.filterAttrs isRun facts.systemdServices);
in
{
  inherit services;

  # The services of a pod's list. An instance that no list names follows its template.
  servicesNamed =
    list:
    lib.filter (
      { name, ... }:
      lib.elem (if isListed name then name else placement.templateOf name) list || lib.elem name list
    ) services;
}
