# The directories outside /var/lib that units are declared to write. The main pod keeps them on its
# claim, and the rule `state-off-volume` asks for a volume where a role runs such a unit.
{
  config,
  lib,
  text,
  names,
  origins,
  accounts,
  tmpfiles,
  mounts,
  units,
  readers,
  encrypted,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (names) OUTSIDE_STATE STATE;
  inherit (text) isBelow isIn plain;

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
    builtins.match "/|/nix|/var|/var/log(/private)?" path == null
    &&
      builtins.match "/(bin|boot|dev|etc|lib|lib64|nix/(store|var)|pod-roles|proc|run|sbin|sys|tmp|usr|var/(cache|empty|lib|lock|run|tmp))(/.*)?" path
      == null;

  rules = lib.filter (rule: lib.hasPrefix "/" rule.path && canLast rule.path) (
    map (
      rule: rule // { path = if lib.hasPrefix "/" rule.path then normal rule.path else ""; }
    ) tmpfiles.all
  );
  rulesOf = types: lib.filter (rule: builtins.match "[${types}].*" rule.type != null) rules;
  pathsOf = types: lib.catAttrs "path" (rulesOf types);

  volumes = map (volume: normal volume.path) (lib.attrValues k8s.volumes);
  isLastingBind = mount: mount.isBind && isIn ([ STATE ] ++ volumes) mount.what;
  # Memory is not meant to last, and an empty directory cannot stand in for the files of a server.
  elsewhere = lib.filter canLast (
    map (it: normal it.where) (lib.filter (it: it.isInMemory || it.isRemote) mounts.all)
  );

  # A mount in place of a link would hide the files to which the link leads.
  links =
    lib.filterAttrs (path: target: canLast path || isBelow STATE path && lib.elem target volumes)
      (
        lib.listToAttrs (
          map (it: lib.nameValuePair (normal it.where) (normal it.what)) (lib.filter isLastingBind mounts.all)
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
    lib.attrNames k8s.secretFiles ++ map plain (lib.catAttrs "path" encrypted.secrets)
  );
  sockets = lib.concatMap (it: it.listenStreams ++ it.listenDatagrams) (
    lib.attrValues config.systemd.sockets
  );
  homes = lib.filter (user: user.createHome && canLast (normal user.home)) (
    lib.attrValues accounts.users
  );

  ofUnit =
    unit:
    let
      inherit (unit.worker) user;
      isNamed = path: readers.names path unit;
      isOwn =
        rule:
        !rule.isPlatform
        && (
          user != "root" && rule.user == user
          # A module of NixOS is about one service, and root's units have no user to tell them by.
          ||
            unit.user == "root" && lib.any (file: origins.isNixos file && lib.elem file unit.files) rule.files
          || isNamed rule.path
        );
      own = types: lib.catAttrs "path" (lib.filter isOwn (rulesOf types));

      writable = map (it: normal it.path) unit.writable;
      logs = map (it: normal "${it.root}${lib.optionalString unit.isDynamic "/private"}/${it.name}") (
        lib.filter (it: it.key == "LogsDirectory") unit.directories
      );
      hasEnding =
        path:
        builtins.match ".*/[^/]+[.][[:alpha:]][^./]*" path != null
        && builtins.match ".*[.](d|git|com|org|net)" path == null;
      isWrittenAsFile =
        path:
        text.matchesOf "(>|touch |tee |-out |(test|[[!]) -[fs] ) *[\"']?${lib.escapeRegex path}([\"'[:space:];]|$)" unit.mentions
        != [ ];
      isFile =
        path:
        !lib.elem path (pathsOf "dDvqQ")
        && (
          lib.elem path (
            pathsOf "fFpC" ++ sockets ++ unit.settings.EnvironmentFile or [ ] ++ unit.settings.PIDFile or [ ]
          )
          || hasEnding path
          || isWrittenAsFile path
        );

      directory = path: { inherit path; };
      file = path: directory path // { isFile = true; };
      declared =
        map directory (
          own "dDvqQ"
          ++ map (it: normal it.home) (lib.filter (it: it.name == user || isNamed it.home) homes)
          ++ logs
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

  byUnit = lib.mapAttrs (_: ofUnit) units.byName;

  # A unit of root may write to root's home with no word of it in its definition.
  homeOfRoot =
    pod:
    lib.optionalAttrs (
      pod.kind == "native"
      && pod.level == "baseline"
      && lib.any (unit: unit.worker.user == "root") pod.members
    ) { "/root" = "0700 root root"; };
in
{
  # The directories of each unit, by its name in `systemd.services`.
  byUnit = lib.filterAttrs (_: directories: directories != [ ]) byUnit;

  # The links outside /var/lib, each with its target.
  inherit links;

  # It has the form of the fact `writes`.
  inherit homeOfRoot;

  # Those of the main pod's units that no entry of `volumes` covers: `Volume` of `runtime/pod-spec`.
  # `realPath` tells where systemd keeps a directory.
  volumesOf =
    pod: realPath:
    let
      ofUsers =
        unit:
        lib.filter (path: canLast path && !isIn elsewhere path) (
          map normal (lib.attrNames unit.facts.writes)
        );
      all =
        lib.concatMap (unit: byUnit.${unit.name} ++ ofUsers unit) pod.members
        ++ lib.attrNames (homeOfRoot pod);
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
