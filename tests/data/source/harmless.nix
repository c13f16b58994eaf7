# Sets each option that the source reader takes as harmless, and tells what that changes.
let
  lib = import <nixpkgs/lib>;
  values = {
    "boot.isContainer" = true;
    "boot.loader.efi.canTouchEfiVariables" = true;
    "boot.loader.grub.device" = "/dev/sda";
    "boot.loader.grub.devices" = [ "/dev/sdb" ];
    "boot.loader.grub.enable" = true;
    "boot.loader.systemd-boot.enable" = true;
    "boot.loader.timeout" = 1;
    "documentation.enable" = true;
    "documentation.nixos.enable" = true;
    "environment.etc".a.text = "a";
    "environment.sessionVariables".A = "a";
    "environment.systemPackages" = [ ];
    "environment.variables".B = "b";
    "i18n.defaultLocale" = "de_DE.UTF-8";
    "meta".maintainers = [ ];
    "networking.firewall.allowPing" = false;
    "networking.firewall.logRefusedConnections" = true;
    "networking.firewall.rejectPackets" = true;
    "nixpkgs.config.allowUnfree" = true;
    "nixpkgs.hostPlatform" = "aarch64-linux";
    "security.pki.certificateFiles" = [ "/a.pem" ];
    "security.pki.certificates" = [ "a" ];
    "system.stateVersion" = "22.05";
    "systemd.paths".a.pathConfig.PathExists = "/a";
    "systemd.slices".a = { };
    "systemd.sockets".a.listenStreams = [ "80" ];
    "systemd.targets".a = { };
    "systemd.timers".a.timerConfig.OnCalendar = "daily";
    "systemd.tmpfiles.rules" = [ "d /a" ];
    "systemd.tmpfiles.settings".a."/b".d = { };
    "time.timeZone" = "Europe/Berlin";
    "users.groups".a = { };
    "users.mutableUsers" = false;
    "users.users".a = {
      isNormalUser = true;
      linger = true;
      openssh.authorizedKeys.keys = [ "a" ];
    };
    "warnings" = [ "a" ];
    fileSystems = lib.genAttrs [ "/btrfs" "/ext4" "/tmpfs" "/vfat" ] (path: {
      device = "/dev/a";
      fsType = baseNameOf path;
      neededForBoot = true;
    });
  };

  describe =
    method: values:
    let
      set = option: lib.setAttrByPath (lib.splitString "." option);
      module.imports = lib.mapAttrsToList set values;
    in
    (import ../../../nix/eval-node.nix { inherit method module; })
    .config.system.build.podRoles.description;
  plain = describe "k8s" { };
  inPod = describe "k8s" values;
  # A container leaves out much of what the other options would bring.
  onMachine = describe "machine" (removeAttrs values [ "boot.isContainer" ]);

  own =
    node: lib.attrNames (lib.filterAttrs (_: unit: unit.enable && !unit.platform) node.systemdServices);
  harmless = lib.splitString "\n" (lib.fileContents ../../../src/read/source/harmless-options.txt);
in
{
  untried = lib.subtractLists (lib.attrNames values) harmless;
  units = own inPod ++ own onMachine;
  sameNetwork = plain.firewall == inPod.firewall && plain.hosts == inPod.hosts;
}
