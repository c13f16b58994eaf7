# A native pod boots no system, so each activation script of the node's own becomes a unit that runs
# before the others. The lists then say in which pod it runs, or that it stays on the machine.
{
  config,
  options,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (podRolesModel) encrypted names origins;
  hasNativePod =
    k8s.runtime == "native" || lib.any (it: it.runtime == "native") (lib.attrValues k8s.pods);

  # The text of a script may rest on the units, so only its name can decide whether one exists.
  scriptNames = lib.attrNames (
    lib.filterAttrs (_: lib.any (file: !origins.isPlatform file)) (
      origins.filesByName options.system.activationScripts
    )
  );
  scripts = origins.byNode options.system.activationScripts;
  # A module may add only a dependency to a script of NixOS, as agenix does to `users`.
  hasText =
    script:
    !lib.isAttrs script
    || script ? text
    || lib.any hasText (script.contents or (lib.optional (script ? content) script.content));
  addsText =
    name:
    lib.any (
      { file, value }: !origins.isPlatform file && value ? ${name} && hasText value.${name}
    ) options.system.activationScripts.definitionsWithLocations;
  textOf =
    name:
    lib.optionalString (scripts ? ${name} && addsText name && !encrypted.isStep name) (
      scripts.${name}.text or scripts.${name}
    );

  bootCommands = lib.concatMapStrings (it: "${it.value}\n") (
    lib.filter (it: !origins.isPlatform it.file && !origins.isNixos it.file) (
      origins.definitionsOf options.boot.postBootCommands
    )
  );

  unitOf = name: "activate-${lib.strings.sanitizeDerivationName name}";
  step = text: deps: {
    enable = lib.trim text != "";
    wantedBy = [ "sysinit.target" ];
    before = [ "sysinit.target" ];
    after = map (it: "${unitOf it}.service") (lib.intersectLists scriptNames deps);
    unitConfig = {
      DefaultDependencies = false;
      # A pod that boots NixOS has run the script itself.
      ConditionPathExists = "!${names.ACTIVATED}";
    };
    serviceConfig = {
      Type = "oneshot";
      RemainAfterExit = true;
    };
    path = lib.optional (lib.hasInfix "getent" (podRolesModel.text.plain text)) pkgs.getent;
    # NixOS goes on after a command that fails.
    script = "set +e\n${text}";
    enableStrictShellChecks = false;
  };
in
{
  systemd.services = lib.mkIf hasNativePod (
    lib.listToAttrs (
      map (
        name: lib.nameValuePair (unitOf name) (step (textOf name) scripts.${name}.deps or [ ])
      ) scriptNames
    )
    // {
      ${unitOf "postBootCommands"} = step bootCommands scriptNames;
    }
  );
}
