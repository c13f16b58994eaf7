# The work that NixOS starts outside `systemd.services`, where no list can confine it to a pod: the
# JSON of `Ungated` in `src/node/system.rs`.
{
  config,
  options,
  lib,
  text,
  syntax,
  origins,
  encrypted,
  ...
}:
let
  inherit (text) plain matches;
  isBelow = directory: { file, ... }: lib.hasPrefix "${origins.nixos}/${directory}" file;
  isOperators = definition: !isBelow "" definition;

  # What NixOS's core defines prepares each pod, and some of it refers to the whole system.
  isCore =
    definition:
    !isOperators definition
    && (!isBelow "services/" definition || isBelow "services/system/" definition);
  definitionsOf = option: lib.filter (it: !isCore it) option.definitionsWithLocations or [ ];
  entry = kind: option: definition: content: {
    inherit kind option;
    isOperators = isOperators definition;
    text = plain content;
  };
  # An entry for each name of an attribute set, but for the names of which NixOS's core has a part.
  named =
    option: describe:
    let
      namesOf = definition: lib.attrNames definition.value;
      ofCore = lib.concatMap namesOf (lib.filter isCore option.definitionsWithLocations);
      definitions = lib.listToAttrs (
        lib.concatMap (definition: map (name: lib.nameValuePair name definition) (namesOf definition)) (
          definitionsOf option
        )
      );
    in
    lib.concatLists (lib.mapAttrsToList describe (removeAttrs definitions ofCore));

  # pod-roles itself decides where secrets are decrypted.
  isOurs = name: matches "pod[A-Z].*" name || encrypted.isStep name;
  scripts =
    option:
    named option (
      name: definition:
      let
        script = (lib.getAttrFromPath option.loc config).${name};
      in
      lib.optional (!isOurs name) (
        entry "script" (option.loc ++ [ name ]) definition (script.text or script)
      )
    );

  commands =
    option:
    map (definition: entry "commands" option.loc definition definition.value) (definitionsOf option);

  lingering = lib.filter (user: lib.defaultTo false (user.linger or null)) (
    lib.attrValues config.users.users
  );
  # A lingering user has no graphical session, and a user's manager no `multi-user.target`.
  isAtBoot = lib.any (target: target != "multi-user.target" && lib.elem target syntax.bootTargets);
  userServices = named options.systemd.user.services (
    name: definition:
    let
      service = config.systemd.user.services.${name};
      starters = map (kind: config.systemd.user.${kind}.${name}.wantedBy or [ ]) [
        "services"
        "timers"
        "sockets"
        "paths"
      ];
    in
    lib.optional (service.enable && lib.any isAtBoot starters) (
      entry "userService" (options.systemd.user.services.loc ++ [ name ]) definition (
        conditions service.unitConfig
      )
    )
  );
  conditions =
    section:
    lib.concatMapStrings
      (key: lib.optionalString (section ? ${key}) "${key}=${toString section.${key}}\n")
      [
        "ConditionHost"
        "ConditionEnvironment"
      ];

  homeServices =
    user:
    let
      units = config.home-manager.users.${user.name}.systemd.user or { };
      isStarted =
        name: _:
        lib.any (kind: isAtBoot (lib.toList units.${kind}.${name}.Install.WantedBy or [ ])) [
          "services"
          "timers"
          "sockets"
          "paths"
        ];
      describe =
        name: service:
        entry "homeService" [
          "home-manager"
          "users"
          user.name
          "systemd"
          "user"
          "services"
          name
        ] (lib.head options.home-manager.users.definitionsWithLocations) (conditions service.Unit or { });
    in
    lib.mapAttrsToList describe (lib.filterAttrs isStarted units.services or { });
in
scripts options.system.activationScripts
++ lib.concatMap commands [
  options.boot.postBootCommands
  options.networking.localCommands
  options.powerManagement.powerUpCommands or { }
  options.powerManagement.bootCommands or { }
]
++ lib.optionals (lingering != [ ]) (
  userServices ++ scripts options.system.userActivationScripts ++ lib.concatMap homeServices lingering
)
