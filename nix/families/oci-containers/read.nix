# What one entry of `virtualisation.oci-containers.containers` asks for, and why no pod can give that,
# if none can.
{
  config,
  lib,
  text,
  ...
}:
name: given:
let
  inherit (text) matches;

  # Each flag with its value, in the form `--flag=value`.
  flags = map (it: "--" + lib.concatStringsSep "=" (lib.remove "" (lib.splitString " " it))) (
    lib.tail (
      lib.splitString " --" " ${text.plain (given.preRunExtraOptions or [ ] ++ given.extraOptions)}"
    )
  );
  valuesOf =
    flag:
    lib.concatMap (it: lib.takeEnd 1 (lib.defaultTo [ ] (builtins.match "--(${flag})=(.*)" it))) flags;
  isKnown = matches (
    lib.concatStringsSep "|" [
      "--(net|network|network-alias|cap-drop|pull|name|hostname|label|restart|shm-size)=[^=]*(=[^=]*)?"
      "--(log|health|stop)-.*|--(init|rm|read-only|no-healthcheck|replace)"
      "--add-host=[^:]*:host-gateway|--security-opt=no-new-privileges.*"
    ]
  );
  hasShortFlag = lib.any (matches "-[a-zA-Z].*") given.extraOptions;

  networks = given.networks or [ ] ++ valuesOf "net|network";

  portOf =
    spec:
    let
      parts = builtins.match "(([0-9.]+|[[].*[]]):)?([0-9]+):([0-9]+)(/tcp|/udp)?" spec;
    in
    if parts == null then
      null
    else
      {
        address = lib.defaultTo "0.0.0.0" (lib.elemAt parts 1);
        outer = lib.toInt (lib.elemAt parts 2);
        port = lib.toInt (lib.elemAt parts 3);
        protocol = if lib.last parts == "/udp" then "UDP" else "TCP";
      };
  # The engine ignores them in the host's network.
  specs = lib.optionals (!lib.elem "host" networks) given.ports;
  ports = lib.remove null (map portOf specs);
  cannotForward =
    spec: portOf spec == null || (it: it.protocol == "UDP" && it.outer != it.port) (portOf spec);

  mountOf =
    spec:
    let
      parts = lib.splitString ":" spec;
      first = lib.head parts;
      isInImage = text.isIn [ builtins.storeDir "/etc" ] (text.plain first);
    in
    {
      source = if lib.hasPrefix "/" first then lib.removeSuffix "/" first else "/var/lib/volume-${first}";
      target = text.plain (lib.removeSuffix "/" (lib.elemAt parts 1));
      isReadOnly = isInImage || lib.any (matches "(.*,)?ro(,.*)?") (lib.drop 2 parts);
      isDirectory = !isInImage && !text.isBelow "/run" first;
    };
  # The variable `TZ` does the job of these two.
  mounts = lib.filter (it: !matches "/etc/(localtime|timezone)" it.source) (
    map mountOf (lib.filter (it: lib.length (lib.splitString ":" it) > 1) given.volumes)
  );
  isOfMachine = it: matches "|/(dev|proc|sys|var/run)(/.*)?|.*/(docker|podman)[.]sock" it.source;
  isFile =
    it:
    it.isDirectory && matches ".*/[^/]+[.](conf|env|ini|json|key|pem|toml|ya?ml|db|sqlite3?)" it.source
    || matches "/run/(secrets|agenix|keys)(/.*)?" it.source;

  ids = builtins.match "([0-9]+)(:([0-9]+))?" (toString given.user);
  capabilities = lib.partition (it: given.capabilities.${it}) (
    lib.attrNames (lib.filterAttrs (_: it: it != null) given.capabilities or { })
  );

  because = found: reason: map reason (lib.take 1 found);
  obstacles =
    lib.optional (
      given.privileged or false || capabilities.right != [ ]
    ) "its container asks for privileges"
    ++ because given.devices or [ ] (it: "its container uses the device ${it}")
    ++ because (lib.filter isOfMachine mounts) (it: "its container mounts ${it.source}/ of the machine")
    ++ because (lib.filter isFile mounts) (
      it:
      "its container mounts ${text.plain it.source}, and a pod can give it only a directory or a file of the store"
    )
    ++ because (lib.filter (it: !isKnown it) flags) (
      it: "a pod has nothing like `${it}` of its container"
    )
    ++ lib.optional hasShortFlag "its container has a short flag among its `extraOptions`"
    ++ because (lib.filter cannotForward specs) (it: "a pod cannot publish `${it}` of its container")
    ++ lib.optional (
      given.imageFile != null || given.imageStream or null != null
    ) "its image is in no registry"
    ++ lib.optional (
      !given.autoStart
    ) "its container starts on demand, and those of a pod run all the time"
    ++ lib.optional (
      given.user != null && ids == null
    ) "Kubernetes takes the `user` of its container only as a number";

  hostNames = [
    "host.containers.internal"
    "host.docker.internal"
  ]
  ++ map (it: lib.head (lib.splitString ":" it)) (valuesOf "add-host");
  variables = lib.mapAttrs (_: text.plain) given.environment;
  staysWithHost = lib.elem "host" networks || lib.any (it: text.isBelow "/run" it.source) mounts;
  label = lib.toLower (
    lib.concatStringsSep "-" (map lib.head (text.matchesOf "([A-Za-z0-9]+)" name))
  );
in
{
  inherit mounts;
  inherit (given) environmentFiles;
  unit = given.serviceName or "${config.virtualisation.oci-containers.backend}-${name}";
  obstacle = lib.head (obstacles ++ [ null ]);
  stopSeconds = lib.last ([ "10" ] ++ valuesOf "stop-timeout");
  tcpPorts = lib.filter (it: it.protocol == "TCP") ports;

  # The variables that lead to a server of the machine, as a unit would have them.
  connections = lib.mapAttrs (_: lib.replaceStrings hostNames (map (_: "localhost") hostNames)) (
    lib.filterAttrs (
      _: value:
      lib.any (it: lib.hasInfix it value) (
        hostNames
        ++ lib.optionals (lib.elem "host" networks) [
          "localhost"
          "127.0.0.1"
        ]
      )
    ) variables
  );

  # `ForeignContainer` of `src/node/facts.rs`.
  container = {
    name = label;
    inherit (given) image;
    command = lib.optional (given.entrypoint != null) given.entrypoint;
    arguments = map text.plain given.cmd;
    variables =
      lib.optionalAttrs (config.time.timeZone != null) { TZ = config.time.timeZone; } // variables;
    hasVariableFiles = given.environmentFiles != [ ];
    workingDirectory = given.workdir;
    uid = lib.mapNullable (it: lib.toInt (lib.head it)) ids;
    gid = lib.mapNullable lib.toInt (lib.mapNullable lib.last ids);
    dropped = map (it: lib.removePrefix "CAP_" (lib.toUpper it)) (
      capabilities.wrong ++ valuesOf "cap-drop"
    );
    isReadOnly = lib.elem "--read-only" flags;
    mayGainPrivileges = valuesOf "security-opt" == [ ];
    needsLogin = given.login.registry != null;
    ports = map (it: {
      inner = { inherit (it) port protocol; };
      inherit (it) outer;
      isPublic = !matches "127[.].*|[[]::1[]]" it.address;
    }) ports;
    aliases = lib.filter (matches "[a-z0-9]([-a-z0-9.]*[a-z0-9])?") (
      [ name ] ++ valuesOf "network-alias" ++ hostNames
    );
    networks =
      if staysWithHost then
        null
      else
        # Each other container of the default network is known by an address only.
        [ name ]
        ++ map (lib.removePrefix "container:") (lib.subtractLists [ "bridge" "podman" "none" ] networks)
        ++ given.dependsOn;
  };
}
