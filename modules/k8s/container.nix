# Makes NixOS boot in an unprivileged container. What a machine's configuration may well set, and
# would break the pod, is forced.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (lib) mkDefault;
  # This beats the machine's own `mkForce`, and yields to `mkOverride 49`.
  mkForce = lib.mkOverride 49.5;
  inherit (podRolesModel) names;
  boots = lib.any (pod: pod.kind == "systemd") (lib.attrValues podRolesModel.pods);
  refuse = import ../../nix/refuse.nix;
in
{
  imports = [
    # The rules still read the addresses that were given.
    { options.networking.interfaces = lib.mkOption { apply = _: { }; }; }
  ];

  boot = {
    isContainer = true;
    initrd.enable = mkForce false;
    # The runtime mounts these, and the store is part of the image.
    specialFileSystems = mkForce { };
    nixStoreMountOpts = mkForce [ ];
  };

  # Swap is the host's.
  swapDevices = mkForce [ ];
  zramSwap.enable = mkForce false;

  # The cluster owns the pod's interface, its routes and these three files.
  networking = {
    useDHCP = mkForce false;
    dhcpcd.enable = mkForce false;
    networkmanager.enable = mkForce false;
    resolvconf.enable = mkForce false;
    useHostResolvConf = mkForce false;
    defaultGateway = mkForce null;
    defaultGateway6 = mkForce null;
  };
  environment.etc = {
    hostname.enable = mkForce false;
    hosts.enable = mkForce false;
    "resolv.conf" = {
      enable = mkForce false;
      # AppArmor's module reads the source of an entry that is turned off too.
      source = lib.mkOverride 1400 "/dev/null";
    };

    # The cluster keeps the log. The journal is a buffer, in memory that counts against the pod.
    "systemd/journald.conf.d/pod.conf".text = mkDefault ''
      [Journal]
      Storage=volatile
      RuntimeMaxUse=32M
    '';
  };

  systemd = {
    network = lib.mkIf config.systemd.network.enable {
      wait-online.enable = mkForce false;
      networks."00-pod" = {
        matchConfig.Name = "eth0";
        linkConfig.Unmanaged = true;
      };
    };
    # These would show, and could change, the state of the host's kernel.
    suppressedSystemUnits = [
      "dev-hugepages.mount"
      "sys-fs-fuse-connections.mount"
      "sys-kernel-debug.mount"
      "sys-kernel-tracing.mount"
    ];
    # The lock of the main pod keeps the volume busy to the end, so shutdown cannot unmount it.
    units."var-lib.mount" = {
      overrideStrategy = "asDropin";
      text = mkDefault "[Unit]\nDefaultDependencies=no\n";
    };
    services.console-getty.enable = false;
    enableEmergencyMode = mkDefault false;
    shutdownRamfs.enable = mkForce false;
    coredump.enable = mkDefault false;
    oomd.enable = mkDefault false;
  };

  # A new image is the only way to a new system.
  nix = {
    enable = mkDefault false;
    gc.automatic = mkForce false;
    optimise.automatic = mkForce false;
  };
  system = {
    autoUpgrade.enable = mkForce false;
    switch.enable = mkDefault false;

    # Stage 2 ignores the status of the activation script, so the probes need this mark.
    activationScripts.podActivated = {
      deps = lib.subtractLists [ "podActivated" "script" ] (
        lib.attrNames config.system.activationScripts
      );
      text = ''
        if (( _status == 0 )); then
          install -D /dev/null ${names.ACTIVATED}
        fi
      '';
    };
  };

  services = {
    fstrim.enable = mkDefault false;
    # It would answer in the place of the cluster's name server, which alone knows the Services.
    resolved.enable = mkForce false;

    # `/etc` is new in each container. The default script keeps its numbers in `/var/lib/nixos`.
    userborn.passwordFilesLocation = lib.mkIf (
      config.services.userborn.enable && !config.services.userborn.static
    ) (mkDefault "/var/lib/nixos");
  };

  assertions = [
    (refuse (boots && config.systemd.sysusers.enable) {
      code = "unsupported-setting";
      subject = "systemd.sysusers.enable";
      message = "with systemd.sysusers.enable, each new main pod would number its users anew, and they would lose their files in /var/lib";
      help = "turn it off, or use `services.userborn.enable`";
      option = lib.splitString "." "systemd.sysusers.enable";
    })
    (refuse (boots && config.system.etc.overlay.enable) {
      code = "unsupported-setting";
      subject = "system.etc.overlay.enable";
      message = "system.etc.overlay.enable needs an initrd, and would hide the pod's /etc/resolv.conf";
      help = "turn it off";
      option = lib.splitString "." "system.etc.overlay.enable";
    })
  ];
  warnings =
    lib.optional (
      config.networking.extraHosts != ""
    ) "networking.extraHosts has no effect in a pod. Use networking.hosts, which reaches the manifests."
    ++ lib.optional (
      config.networking.nameservers != [ ]
    ) "networking.nameservers has no effect in a pod, which asks the cluster's name server.";
}
