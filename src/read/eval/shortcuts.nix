# A module for an evaluation that builds nothing. NixOS instantiates some packages on the way to its
# assertions, its warnings and its tmpfiles rules, though no answer depends on them. Each shortcut
# below spares such packages, and steps aside where an answer could depend on them.
{
  config,
  options,
  lib,
  modulesPath,
  ...
}:
let
  # An assertion compares the shell of each user with fish, xonsh and zsh by their store paths. It
  # holds for the two shells that NixOS gives by default.
  shells.options.users.users = lib.mkOption {
    type = lib.types.attrsOf (
      lib.types.submodule (user: {
        ignoreShellProgramCheck = lib.mkIf (lib.elem (user.config.shell.pname or null) [
          "bash-interactive"
          "shadow"
        ]) (lib.mkOverride 1400 true);
      })
    );
  };

  # The stub of the loader and the setuid wrappers are static programs, for which Nix instantiates
  # a second nixpkgs with its compilers. The rules ask where the loader's link is, not where it leads.
  loader.environment = lib.optionalAttrs (options.environment ? stub-ld) {
    # This is just stronger than the stub's own `mkDefault`.
    ldso = lib.mkIf config.environment.stub-ld.enable (lib.mkOverride 999 "/stub-ld");
  };

  # No rule reads the script of a unit of NixOS that nobody has changed or listed. A list may read
  # the units, so `query.nix` sees to the listed one.
  wrappers =
    let
      name = "suid-sgid-wrappers";
      definitions = lib.catAttrs name options.systemd.services.definitions;
      # Ours is the one with a condition around it.
      others = lib.filter (definition: definition._type or null != "if") definitions;
      isStock = lib.length definitions == 2 && lib.length others == 1 && lib.head others ? script;
      # A mistake in the settings of a wrapper must still stop the evaluation.
      script = lib.concatMapStrings (
        it: "# ${it.program} ${it.source} ${it.owner} ${it.group} ${it.permissions}\n"
      ) (lib.filter (it: it.enable) (lib.attrValues config.security.wrappers));
    in
    {
      # The unit stays NixOS's own only if all its definitions are in NixOS's files.
      _file = "${toString modulesPath}/security/wrappers/default.nix";
      systemd.services = lib.mkIf (config.security.enableWrappers or false) {
        ${name} = lib.mkIf isStock (lib.mkForce (lib.head others // { inherit script; }));
      };
    };
in
{
  imports = [
    shells
    loader
    wrappers
  ];
}
