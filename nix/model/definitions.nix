# The definitions of the units, as text that instantiates few packages. `./units.nix` reads them, and
# the tool gets the same ones: `src/node/units/evaluated.rs`.
{
  config,
  options,
  lib,
  text,
  syntax,
  placement,
  request,
  facts,
  configurationOf,
  shippedServices,
  ...
}:
let
  inherit (config) systemd;
  inherit (text) plain matches;
  # On one machine only `phantom-unit` applies, which needs neither scripts nor configuration.
  isSplit = config.fediversity.podRoles.method == "k8s";

  isPlatform =
    name:
    placement.isClassified name
    && placement.podOf name == null
    && !(placement.listsOf ? ${name} || placement.listsOf ? ${placement.templateOf name});

  # `unitConfig` and `PATH` hold packages that no rule reads, and that are dear to instantiate. So
  # these two are merged again from their definitions, with the wanted keys alone.
  only =
    isWanted: option:
    option.type.merge option.loc (
      map (
        definition: definition // { value = lib.filterAttrs (key: _: isWanted key) definition.value; }
      ) option.definitionsWithLocations
    );
  isCommonKey = matches "Requires|Requisite|Wants|BindsTo|Upholds|After|JoinsNamespaceOf|OnFailure|OnSuccess|SuccessAction|RequiresMountsFor|(Condition|Assert).*";

  section =
    title: settings:
    "[${title}]\n"
    + lib.concatStrings (
      lib.mapAttrsToList (
        key: values: lib.concatMapStrings (value: "${key}=${plain value}\n") (lib.toList values)
      ) settings
    );

  # The role of a modular service adds its variables to the service and to its companion, in the pod
  # only. It runs no unit as root that does not ask for that.
  additionsOfRole =
    name: settings:
    let
      role = request.roles.${placement.podOf name};
      variables = lib.optionalAttrs (
        name == role.service || name == "${role.service}-companion"
      ) request.services.${role.service}.environment or { };
    in
    lib.optionalString (isSplit && placement.serviceRolesOf ? ${name}) (
      syntax.dropIn (
        lib.mapAttrsToList (
          key: value: "Environment=${syntax.escape (builtins.toJSON "${key}=${value}")}"
        ) variables
        ++ lib.optionals (!(settings ? User || settings ? DynamicUser)) [
          "DynamicUser=yes"
          "X-OnlyAUser=true"
        ]
      )
    );

  blank = {
    masked = true;
    text = "";
    aliases = [ ];
    wantedBy = [ ];
    requiredBy = [ ];
    upheldBy = [ ];
    scripts = [ ];
    configuration = [ ];
    sharesConfiguration = false;
    addressOptions = [ ];
    derivations = [ ];
    packagesOnPath = [ ];
  };
  withText =
    unit: content:
    blank
    // {
      inherit (unit)
        aliases
        wantedBy
        requiredBy
        upheldBy
        ;
      masked = !unit.enable;
      text = plain content;
    };

  describe =
    kind: title: more: name: unit:
    let
      unitOptions = options.systemd."${kind}s".valueMeta.attrs.${name}.configuration.options;
      own = unit."${kind}Config" or { };
      scripts = lib.remove "" (lib.attrVals syntax.scriptOptions unit);
      added = more unit unitOptions;
      ofAll = withText unit (
        section "Unit" (only isCommonKey unitOptions.unitConfig)
        + section title added
        + section title own
        + lib.optionalString (kind == "service") (additionsOfRole name own)
      );
      ofService = {
        inherit (configurationOf name) configuration sharesConfiguration addressOptions;
        scripts = map plain scripts;
        # The tool reads the scripts and configuration files among these from the store.
        derivations = lib.attrNames (
          builtins.getContext (
            toString (scripts ++ lib.attrValues own ++ lib.attrValues added ++ (facts.of name).roots)
          )
        );
        packagesOnPath = map (package: plain (package.pname or package.name)) (
          lib.filter lib.isDerivation unit.path
        );
      };
    in
    lib.nameValuePair unit.name (
      if unit.enable then ofAll // lib.optionalAttrs (kind == "service" && isSplit) ofService else blank
    );
  environment = _: unitOptions: {
    Environment = lib.mapAttrsToList (name: value: builtins.toJSON "${name}=${value}") (
      lib.filterAttrs (_: value: value != null) (
        systemd.globalEnvironment // only (name: name != "PATH") unitOptions.environment
      )
    );
  };
  listeners = socket: _: {
    ListenStream = socket.listenStreams;
    ListenDatagram = socket.listenDatagrams;
  };
  nothing = _: _: { };

  structured =
    lib.mapAttrs' (describe "service" "Service" environment) (
      lib.filterAttrs (name: _: !isPlatform name) systemd.services
    )
    // lib.mapAttrs' (describe "socket" "Socket" listeners) systemd.sockets
    // lib.mapAttrs' (describe "timer" "Timer" nothing) systemd.timers
    // lib.mapAttrs' (describe "path" "Path" nothing) systemd.paths
    // lib.mapAttrs' (describe "target" "Target" nothing) systemd.targets;

  # Units that a module writes into `systemd.units` as text.
  isText =
    name: _:
    let
      parts = builtins.match "(.*)[.](service|socket|timer|path|target)" name;
    in
    parts != null && !(systemd."${lib.last parts}s" ? ${lib.head parts});
  texts = lib.mapAttrs (_: unit: withText unit unit.text) (lib.filterAttrs isText systemd.units);

  isDropIn = _: unit: unit.overrideStrategy == "asDropin";
in
{
  units = texts // structured;
  inherit additionsOfRole;
  inherit (shippedServices) packages;
  upstream =
    systemd.additionalUpstreamSystemUnits
    ++ lib.mapAttrsToList (_: unit: unit.name) (lib.filterAttrs isDropIn systemd.services);
}
