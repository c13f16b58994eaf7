# What the rules on definitions need to know of the units: the JSON of `src/node/units/evaluated.rs`.
# It is also evaluated inside `assertions`, so it must not read them, nor the toplevel.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (config) systemd;
  placement = import ./placement.nix (import ./facts.nix { inherit config lib; });
  configurationOf = import ./unit-configuration.nix { inherit config options lib; };
  # On one machine only `phantom-unit` applies, which needs neither scripts nor configuration.
  isSplit = config.fediversity.podRoles.method == "k8s";
  plain = value: builtins.unsafeDiscardStringContext (toString value);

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
  matches = pattern: key: builtins.match pattern key != null;
  isCommonKey = matches "Requires|Requisite|Wants|BindsTo|Upholds|After|JoinsNamespaceOf|OnFailure|OnSuccess|SuccessAction|ConditionEnvironment|RequiresMountsFor|(Condition|Assert)(PathExists|Virtualization)";
  isOwnKey = matches "Type|Exec.*|Environment(File)?|LoadCredential.*|.*Directory|(Read|Bind).*Paths|Listen.*|Accept|Sockets|Service|Unit|Path.*|DirectoryNotEmpty|User|DynamicUser|PrivateNetwork|RestrictAddressFamilies|DeviceAllow|AmbientCapabilities|CapabilityBoundingSet";

  section =
    title: settings:
    "[${title}]\n"
    + lib.concatStrings (
      lib.mapAttrsToList (
        key: values: lib.concatMapStrings (value: "${key}=${plain value}\n") (lib.toList values)
      ) settings
    );

  describe =
    kind: title: more: name: unit:
    let
      unitOptions = options.systemd."${kind}s".valueMeta.attrs.${name}.configuration.options;
      own = lib.filterAttrs (key: _: isOwnKey key) (unit."${kind}Config" or { });
      scripts = lib.remove "" (lib.attrVals scriptOptions unit);
      added = more unit unitOptions;
    in
    lib.nameValuePair unit.name (
      {
        masked = !unit.enable;
      }
      // lib.optionalAttrs unit.enable {
        inherit (unit)
          aliases
          wantedBy
          requiredBy
          upheldBy
          ;
        text =
          section "Unit" (only isCommonKey unitOptions.unitConfig) + section title added + section title own;
      }
      // lib.optionalAttrs (unit.enable && kind == "service" && isSplit) (
        configurationOf name
        // {
          scripts = map plain scripts;
          # The tool reads the scripts and configuration files among these from the store.
          derivations = lib.attrNames (
            builtins.getContext (toString (scripts ++ lib.attrValues own ++ lib.attrValues added))
          );
          packagesOnPath = map (package: plain (package.pname or package.name)) (
            lib.filter lib.isDerivation unit.path
          );
        }
      )
    );
  scriptOptions = [
    "preStart"
    "script"
    "postStart"
    "reload"
    "preStop"
    "postStop"
  ];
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
  texts = lib.mapAttrs (_: unit: {
    inherit (unit)
      aliases
      wantedBy
      requiredBy
      upheldBy
      ;
    masked = !unit.enable;
    text = plain unit.text;
  }) (lib.filterAttrs isText systemd.units);

  isDropIn = _: unit: unit.overrideStrategy == "asDropin";
in
{
  units = texts // structured;
  packages = import ./unit-packages.nix { inherit config lib; };
  upstream =
    systemd.additionalUpstreamSystemUnits
    ++ lib.mapAttrsToList (_: unit: unit.name) (lib.filterAttrs isDropIn systemd.services);
}
