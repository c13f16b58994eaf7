# The programs of /run/wrappers/bin. One that gives no rights is a link. A setuid or setgid one is a
# copy of its program in the image, with its owner and mode, which only "baseline" lets take effect.
{
  config,
  options,
  lib,
  text,
  origins,
  readers,
  ...
}:
let
  filesOf = origins.filesByName options.security.wrappers;
  # Every user of a pod may ping, and may bind a low port.
  isNeedless = text.matches "((cap_net_raw|cap_net_bind_service)([+=][eip]+)?,?)*";

  all = lib.mapAttrsToList (
    name: it:
    let
      files = filesOf.${name};
      package = builtins.match "(${builtins.storeDir}/[^/]+).*" (text.plain it.source);
    in
    it
    // {
      inherit name;
      path = "/run/wrappers/bin/${it.program}";
      isSetuid = it.setuid || it.setgid;
      hasCapabilities = !isNeedless (lib.toLower it.capabilities);
      isPlatform = lib.all origins.isPlatform files;
      # The services for which it works: those of its module, and those that run its package.
      owners = lib.unique (
        readers.ofModules files
        ++ lib.optionals (package != null && lib.all origins.isNixos files) (
          readers.naming (lib.head package)
        )
      );
    }
  ) (lib.filterAttrs (_: it: it.enable) config.security.wrappers);

  runs =
    wrapper: service:
    lib.elem wrapper.path service.pathsOfPrograms
    ||
      lib.elem "/run/wrappers/bin" service.pathsOfPrograms && lib.elem wrapper.program service.commands;

  # `permissions` is an argument of chmod, for a file that starts with no rights.
  modeOf =
    wrapper:
    let
      bitsOf =
        letters: values:
        lib.foldl' lib.bitOr 0 (map (it: values.${it} or 0) (lib.stringToCharacters letters));
      apply =
        mode: clause:
        let
          who = bitsOf (if lib.head clause == "" then "a" else lib.head clause) {
            u = 64;
            g = 8;
            o = 1;
            a = 73;
          };
          bits =
            who
            * bitsOf (lib.last clause) {
              r = 4;
              w = 2;
              x = 1;
            };
          without = mask: lib.bitAnd mode (lib.bitNot mask);
        in
        {
          "+" = lib.bitOr mode bits;
          "-" = without bits;
          "=" = without (who * 7) + bits;
        }
        .${lib.elemAt clause 1};
      symbolic = lib.foldl' apply 0 (text.matchesOf "([ugoa]*)([-+=])([a-zX]*)" wrapper.permissions);
      digits =
        if text.matches "[0-7]+" wrapper.permissions then
          lib.stringToCharacters wrapper.permissions
        else
          map toString (lib.toBaseDigits 8 symbolic);
      special = (if wrapper.setuid then 4 else 0) + (if wrapper.setgid then 2 else 0);
    in
    toString special
    + lib.concatStrings (
      lib.takeEnd 3 (
        [
          "0"
          "0"
        ]
        ++ digits
      )
    );
in
# `logins` are the names of the PAM services that the pod has for its daemons.
pod: services: logins:
let
  judge =
    wrapper:
    let
      callers = lib.filter (runs wrapper) services;
      givesRights = wrapper.isSetuid || wrapper.hasCapabilities;
      isAtHome = readers.isIn pod wrapper.owners;
      needsRights =
        if wrapper.isPlatform then
          lib.any (it: it.user != "root") callers
          # PAM checks a password through this for a daemon that is not root.
          || wrapper.name == "unix_chkpwd" && logins != [ ] && pod.level == "baseline"
        else
          isAtHome || callers != [ ];
      obstacle =
        if wrapper.hasCapabilities then
          "a container gets no added capability"
        else if pod.level != "baseline" then
          "no program gains rights at \"restricted\""
        else if !wrapper.isPlatform && !isAtHome && wrapper.owners != [ ] then
          "its service runs in another pod"
        else
          null;
      isNeeded = givesRights && needsRights;
    in
    wrapper
    // {
      inherit callers obstacle;
      isRefused = isNeeded && obstacle != null;
      isCopy = isNeeded && obstacle == null;
      isLink = !isNeeded && (callers != [ ] || !givesRights && !pod.isSelfContained);
    };
  judged = map judge all;
  copies = lib.filter (it: it.isCopy) judged;
  copyOf = it: "/pod-wrappers/${it.program}";

  orBaseline =
    it:
    lib.optionalString (
      pod.level != "baseline" && !it.hasCapabilities
    ) "allow root with `fediversity.k8s.podSecurity = \"baseline\";`, or ";
  problemsOf =
    it:
    if it.callers == [ ] then
      [
        {
          subject = it.name;
          message = "the setuid wrapper `${it.name}` would not work, since ${it.obstacle}";
          remedy =
            orBaseline it
            + "turn it off with `security.wrappers.${lib.strings.escapeNixIdentifier it.name}.enable = lib.mkForce false;` if no unit runs it";
          option = [
            "security"
            "wrappers"
            it.name
          ];
        }
      ]
    else
      map (service: {
        subject = service.name;
        message = "the unit `${service.name}` runs the setuid wrapper ${it.path}, but ${it.obstacle}";
        remedy = orBaseline it + "give the unit the `User=` that the command needs";
        option = [
          "systemd"
          "services"
          service.name
        ];
      }) it.callers;
in
{
  setuid = lib.catAttrs "name" copies;
  contentsFor =
    accounts:
    map (it: {
      path = copyOf it;
      copy = "${it.source}";
      mode = modeOf it;
      uid = accounts.users.${it.owner}.uid or 0;
      gid = accounts.groups.${it.group} or 0;
    }) copies;
  tmpfiles = map (it: "L+ ${it.path} - - - - ${if it.isCopy then copyOf it else "${it.source}"}") (
    lib.filter (it: it.isCopy || it.isLink) judged
  );
  problems = lib.concatMap problemsOf (lib.filter (it: it.isRefused) judged);
}
