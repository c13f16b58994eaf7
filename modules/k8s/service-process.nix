# The process of a modular service with no systemd, and what of the service that cannot honour.
{
  config,
  lib,
  # A name in `system.services`.
  name,
  # The names of the files in `/run/secrets`.
  secrets,
}:
let
  service = config.system.services.${name};
  unit = config.systemd.services.${name};
  additions = config.fediversity.podRoles.services.${name}.environment or { };
  setting = key: map toString (lib.filter isSet (lib.toList (unit.serviceConfig.${key} or [ ])));
  words = key: lib.filter (word: word != "") (lib.concatMap (lib.splitString " ") (setting key));
  isSet = value: value != null && value != "" && value != [ ];
  matches = pattern: text: builtins.match pattern text != null;

  credentialsDirectory = "/run/credentials/${name}.service";
  specifiers = {
    "%%" = "%";
    "%C" = "/var/cache";
    "%L" = "/var/log";
    "%S" = "/var/lib";
    "%d" = credentialsDirectory;
    "%t" = "/run";
  };
  replace = table: lib.replaceStrings (lib.attrNames table) (lib.attrValues table);
  expand = replace specifiers;
  isExpandable = text: !lib.hasInfix "%" (replace (lib.mapAttrs (_: _: "") specifiers) text);

  # A module may add plain words to the command, as ghostunnel does for its credentials.
  command = service.systemd.lib.escapeSystemdExecArgs service.process.argv;
  added = replace { "\${CREDENTIALS_DIRECTORY}" = "%d"; } (
    lib.substring (lib.stringLength command) (-1) service.systemd.mainExecStart
  );
  isPlainCommand =
    lib.hasPrefix command service.systemd.mainExecStart
    && matches "( [^[:space:]\"'\\$;]*)*" added
    && isExpandable added;

  directoryRoots = {
    CacheDirectory = "/var/cache";
    LogsDirectory = "/var/log";
    RuntimeDirectory = "/run";
    StateDirectory = "/var/lib";
  };
  directories = lib.mapAttrs (key: root: map (word: "${root}/${word}") (words key)) directoryRoots;

  credentials = map (
    entry:
    let
      id = lib.head (lib.splitString ":" entry);
    in
    {
      path = "${credentialsDirectory}/${id}";
      symlink = lib.removePrefix "${id}:" entry;
    }
  ) (setting "LoadCredential");
  isInPod =
    path:
    lib.hasPrefix "${builtins.storeDir}/" path
    || lib.elem path (map (file: "/run/secrets/${file}") secrets);

  # NixOS ends each unit's path with five packages of its own, systemd among them.
  path = lib.dropEnd (if unit.enableDefaultPath then 5 else 0) unit.path;
  hasOwnPath =
    unit.path == [ ]
    ||
      unit.environment.PATH
      != "${lib.makeBinPath unit.path}:${lib.makeSearchPathOutput "bin" "sbin" unit.path}";
  variables = lib.mapAttrs (_: value: "${value}") (
    lib.filterAttrs (_: value: value != null) (
      removeAttrs unit.environment ([ "PATH" ] ++ lib.attrNames additions)
    )
  );

  workingDirectory = lib.removePrefix "-" (lib.last ([ "/" ] ++ setting "WorkingDirectory"));

  # The keys of `serviceConfig` that we read, each with the test of its values.
  honoured = lib.mapAttrs (_: _: matches "[^%:\"'\\]*") directoryRoots // {
    AmbientCapabilities = value: value == "CAP_NET_BIND_SERVICE";
    ExecStart = value: value == service.systemd.mainExecStart;
    KillSignal = value: value == "SIGTERM";
    LoadCredential = value: isExpandable value && isInPod (lib.last (lib.splitString ":" value));
    StandardError = matches "journal.*|inherit";
    StandardOutput = matches "journal.*|inherit";
    Type = matches "simple|exec|idle|notify|notify-reload";
    WorkingDirectory = _: isExpandable workingDirectory && lib.hasPrefix "/" (expand workingDirectory);
  };
  # The keys whose job the pod does in its own way: user, sandbox, resources, restarts and log.
  isThePods = matches (
    lib.concatStringsSep "|" [
      "User|Group|DynamicUser|UMask|.*DirectoryMode|RuntimeDirectoryPreserve|RemoveIPC"
      "(Protect|Private|Restrict|SystemCall|Device|IPAddress|SocketBind).*|ProcSubset|LockPersonality"
      "NoNewPrivileges|CapabilityBoundingSet|KeyringMode|(ReadWrite|ReadOnly|Inaccessible|NoExec|Exec)Paths"
      "(Limit|Memory|CPU|IO|Tasks|OOM).*|Nice|Slice"
      "(Restart|StartLimit|Timeout|Syslog).*|ExecReload|KillMode|NotifyAccess|SuccessExitStatus"
    ]
  );
  isRefused =
    key: value:
    if honoured ? ${key} then !lib.all honoured.${key} (setting key) else !isThePods key && isSet value;
  each =
    prefix: test: set:
    map (key: prefix + key) (lib.attrNames (lib.filterAttrs test set));
in
{
  inherit credentials;
  argv = service.process.argv ++ map expand (lib.filter isSet (lib.splitString " " added));
  directories = lib.concatLists (lib.attrValues directories);
  workingDirectory = expand workingDirectory;
  environment =
    lib.concatMapAttrs (
      key: paths:
      lib.optionalAttrs (paths != [ ]) {
        "${lib.toUpper (lib.removeSuffix "Directory" key)}_DIRECTORY" = lib.concatStringsSep ":" paths;
      }
    ) directories
    // lib.optionalAttrs (credentials != [ ]) { CREDENTIALS_DIRECTORY = credentialsDirectory; }
    // lib.optionalAttrs (path != [ ]) { PATH = lib.makeBinPath path; }
    // lib.optionalAttrs (unit.environment.PATH or null != null && hasOwnPath) {
      PATH = "${unit.environment.PATH}";
    }
    // lib.mapAttrs (_: expand) variables
    // additions;

  # Options below `system.services.<name>`.
  refused =
    each "services." (_: _: true) service.services
    ++ map (key: if key == "" then "systemd.socket" else "systemd.sockets.${key}") (
      lib.attrNames service.systemd.sockets
    )
    ++ each "systemd.services." (key: _: key != "") service.systemd.services
    ++ lib.optional (!isPlainCommand) "systemd.mainExecStart"
    ++ lib.optional (unit.startAt != [ ]) "systemd.service.startAt"
    ++ each "systemd.service.serviceConfig." isRefused unit.serviceConfig
    ++ each "systemd.service.environment." (_: value: !isExpandable value) variables
    ++ each "systemd.service.unitConfig." (
      key: value: matches "(Condition|Assert).*" key && key != "ConditionEnvironment" && isSet value
    ) unit.unitConfig;
}
