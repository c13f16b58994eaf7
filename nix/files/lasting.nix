# The directories outside /var/lib that units are declared to write. The main pod keeps them on its
# claim, and the rule `state-off-volume` asks for a volume where a role runs such a unit.
{
  config,
  options,
  lib,
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.systemd) services;
  inherit (import ../names.nix) OUTSIDE_STATE STATE;
  origins = import ../native/origins.nix { inherit config lib; };
  placement = import ../placement.nix (import ../facts.nix { inherit config lib; });
  described = config.system.build.podRoles.description.definitions.units;
  words = import ./words.nix { inherit lib; };
  plain = value: builtins.unsafeDiscardStringContext (toString value);

  isBelow = directory: path: lib.hasPrefix "${directory}/" "${path}/";
  isIn = directories: path: lib.any (directory: isBelow directory path) directories;
  outermost = paths: lib.filter (path: !isIn (lib.remove path paths) path) (lib.uniqueStrings paths);

  # The usual spelling of a path, up to its first part that is only known when the unit runs.
  normal =
    path:
    let
      parts = lib.filter (part: part != "" && part != ".") (lib.splitString "/" path);
      isOpen = part: part == ".." || builtins.match "([^%*[:cntrl:]]|%%)*" part == null;
      known = lib.take (lib.lists.findFirstIndex isOpen (lib.length parts) parts) parts;
    in
    lib.replaceStrings [ "%%" ] [ "%" ] "/${lib.concatStringsSep "/" known}";

  # A mount at a top would hide the pod's own files. The trees are made anew, or last already.
  canLast =
    path:
    builtins.match "/|/var|/var/log(/private)?" path == null
    &&
      builtins.match "/(bin|boot|dev|etc|lib|lib64|nix|pod-roles|proc|run|sbin|sys|tmp|usr|var/(cache|empty|lib|lock|run|tmp))(/.*)?" path
      == null;

  rules = lib.filter (rule: lib.hasPrefix "/" rule.path && canLast rule.path) (
    map (rule: rule // { path = if lib.hasPrefix "/" rule.path then normal rule.path else ""; })
      (import ./tmpfiles-rules.nix { inherit config options lib; }).all
  );
  rulesOf = types: lib.filter (rule: builtins.match "[${types}].*" rule.type != null) rules;
  pathsOf = types: lib.catAttrs "path" (rulesOf types);

  mounts =
    map (it: {
      where = it.mountPoint;
      what = toString it.device;
      type = it.fsType;
      inherit (it) options;
    }) (lib.attrValues config.fileSystems)
    ++ map (it: it // { options = lib.splitString "," it.options; }) config.systemd.mounts;
  volumes = map (volume: normal volume.path) (lib.attrValues k8s.volumes);
  isLastingBind =
    mount:
    lib.any (it: it == "bind" || it == "rbind") mount.options && isIn ([ STATE ] ++ volumes) mount.what;
  # Memory is not meant to last, and an empty directory cannot stand in for the files of a server.
  isNoDisk =
    mount:
    builtins.match "tmpfs|ramfs|nfs.*|cifs|smb.*|ceph|glusterfs|9p|virtiofs|fuse([.].*)?" mount.type
    != null;
  elsewhere = lib.filter canLast (map (it: normal it.where) (lib.filter isNoDisk mounts));

  # A mount in place of a link would hide the files to which the link leads.
  links = lib.filterAttrs (path: _: canLast path) (
    lib.listToAttrs (
      map (it: lib.nameValuePair (normal it.where) (normal it.what)) (lib.filter isLastingBind mounts)
      ++ map (
        { path, argument, ... }:
        lib.nameValuePair path (
          toString (/. + (if lib.hasPrefix "/" argument then argument else "${dirOf path}/${argument}"))
        )
      ) (rulesOf "L")
    )
  );
  resolved =
    hops: path:
    let
      link = lib.findFirst (it: isBelow it path) null (lib.attrNames links);
    in
    if link == null then
      path
    else if hops == 0 then
      "/"
    else
      resolved (hops - 1) (links.${link} + lib.removePrefix link path);

  secrets = map normal (
    lib.attrNames k8s.secretFiles
    ++ map (secret: plain secret.path) (
      lib.concatMap lib.attrValues [
        config.sops.secrets or { }
        config.sops.templates or { }
        config.age.secrets or { }
      ]
    )
  );
  sockets = lib.concatMap (it: it.listenStreams ++ it.listenDatagrams) (
    lib.attrValues config.systemd.sockets
  );
  homes = lib.filter (user: user.enable && user.createHome && canLast (normal user.home)) (
    lib.attrValues config.users.users
  );
  filesOfUnit = origins.filesByName options.systemd.services;

  ofUnit =
    name:
    let
      template = placement.templateOf name;
      prefix = lib.head (lib.splitString "@" name);
      definitions = map (it: services.${it}) (
        lib.filter (it: services ? ${it}) (
          lib.unique [
            template
            name
          ]
        )
      );
      specifiers = {
        "%%" = "%%";
        "%L" = "/var/log";
        "%p" = prefix;
      }
      // lib.optionalAttrs (!lib.hasSuffix "@" name) {
        "%N" = name;
        "%n" = "${name}.service";
        "%i" = lib.optionalString (template != name) (lib.removePrefix template name);
      };
      expand = lib.replaceStrings (lib.attrNames specifiers) (lib.attrValues specifiers);
      # An empty value drops those before it.
      valuesOf =
        key:
        lib.foldl' (values: value: lib.optionals (value != "") (values ++ [ (expand value) ])) [ ] (
          lib.concatMap (it: map plain (lib.toList it.serviceConfig.${key} or [ ])) definitions
        );
      user = lib.last ([ "root" ] ++ valuesOf "User");
      isDynamic = builtins.match "1|yes|true|on" (lib.last ([ "" ] ++ valuesOf "DynamicUser")) != null;
      logs = if isDynamic then "/var/log/private" else "/var/log";

      text = lib.concatLines (
        lib.concatMap (
          it:
          let
            unit = described.${it.name} or { };
          in
          [ unit.text or "" ] ++ unit.scripts or [ ] ++ map lib.last unit.configuration or [ ]
        ) definitions
      );
      has = pattern: lib.length (builtins.split pattern (plain text)) > 1;
      names = path: has "(^|[^[:alnum:]_.])${lib.escapeRegex path}([^[:alnum:]_.-]|$)";
      isOwn =
        rule:
        !rule.isPlatform
        && (
          user != "root" && rule.user == user
          # A module of NixOS is about one service, and root's units have no user to tell them by.
          ||
            user == "root"
            && lib.any (file: origins.isNixos file && lib.elem file filesOfUnit.${name} or [ ]) rule.files
          || names rule.path
        );
      own = types: lib.catAttrs "path" (lib.filter isOwn (rulesOf types));

      writable = lib.concatMap (
        word: map normal (lib.defaultTo [ ] (builtins.match "-?[+]?(/.*)" word))
      ) (lib.concatMap words.literal (valuesOf "ReadWritePaths" ++ valuesOf "ReadWriteDirectories"));
      hasEnding =
        path:
        builtins.match ".*/[^/]+[.][[:alpha:]][^./]*" path != null
        && builtins.match ".*[.](d|git|com|org|net)" path == null;
      isWrittenAsFile =
        path:
        has "(>|touch |tee |-out |(test|[[!]) -[fs] ) *[\"']?${lib.escapeRegex path}([\"'[:space:];]|$)";
      isFile =
        path:
        !lib.elem path (pathsOf "dDvqQ")
        && (
          lib.elem path (pathsOf "fFpC" ++ sockets ++ valuesOf "EnvironmentFile" ++ valuesOf "PIDFile")
          || hasEnding path
          || isWrittenAsFile path
        );

      directory = path: { inherit path; };
      file = path: directory path // { isFile = true; };
      declared =
        map directory (
          own "dDvqQ"
          ++ map (it: normal it.home) (lib.filter (it: it.name == user || names it.home) homes)
          ++ map (word: normal "${logs}/${lib.head (lib.splitString ":" word)}") (
            lib.concatMap words.escaped (valuesOf "LogsDirectory")
          )
        )
        ++ map file (own "fFC")
        ++ map (path: directory path // { isFile = isFile path; }) (lib.filter canLast writable);
      # A claim is mounted on a directory, so a file lasts with the one that holds it.
      directoryOf =
        {
          path,
          isFile ? false,
        }:
        let
          real = resolved 8 path;
        in
        lib.optional (!lib.elem path secrets) (if isFile then dirOf real else real);
    in
    outermost (
      lib.filter (path: canLast path && !isIn elsewhere path) (lib.concatMap directoryOf declared)
    );

  isListed = name: placement.listsOf ? ${name} || placement.serviceRolesOf ? ${name};
  listedAs = name: if isListed name then name else placement.templateOf name;
  isRun = name: it: it.enable && (!it.platform || isListed (listedAs name)) && services ? ${name};
  byUnit = lib.mapAttrs (name: _: ofUnit name) (
    lib.filterAttrs isRun config.fediversity.podRoles.systemdServices
  );
in
{
  # The directories of each unit, by its name in `systemd.services`.
  byUnit = lib.filterAttrs (_: directories: directories != [ ]) byUnit;

  # The links outside /var/lib, each with its target.
  inherit links;

  # Those of the main pod's units that no entry of `volumes` covers: `Volume` of `crates/pod-spec`.
  # `realPath` tells where systemd keeps a directory.
  volumesOf =
    pod: realPath:
    let
      units = lib.genAttrs pod.units (_: true);
      isInPod = name: units ? ${name} || units ? ${listedAs name};
      all = lib.concatMap (name: byUnit.${name}) (lib.filter isInPod (lib.attrNames byUnit));
      public = lib.replaceStrings [ "/var/log/private/" ] [ "/var/log/" ];
      isFree = path: !isIn (map public volumes) (public path) && !isIn volumes path;
    in
    map (path: {
      inherit path;
      name = path;
      subPath = OUTSIDE_STATE + path;
      shared = false;
      awaitsMain = false;
      onMainClaim = true;
    }) (outermost (map realPath (lib.filter isFree all)));
}
