# A machine of a NixOS test as a native pod. The commands of the script run in its unit `test-console`,
# which has the mounts of the other units and the programs of the whole system.
script:
{
  config,
  options,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  journalctl = pkgs.writeTextFile {
    name = "journalctl";
    destination = "/bin/journalctl";
    executable = true;
    text = "#!${pkgs.runtimeShell}\n" + builtins.readFile ./journalctl.sh;
  };
  # Those of a shell, as far as they do not lead to the whole system.
  variables = lib.filterAttrs (
    _: value: value != null && !podRolesModel.text.matches ".*([$%]|/run/current-system|/etc/).*" value
  ) config.environment.variables;
  # Root needs no wrapper for these.
  wrapped = lib.filter (
    it:
    it.enable
    && lib.elem it.program [
      "su"
      "sudo"
    ]
  ) (lib.attrValues config.security.wrappers);
in
{
  config = lib.mkMerge [
    {
      fediversity.k8s = {
        runtime = lib.mkForce "native";
        podSecurity = lib.mkForce "baseline";
        # A script makes its own files anywhere.
        pods.main.patch.spec.template.spec.containers = [
          {
            name = "test-console";
            securityContext.readOnlyRootFilesystem = false;
          }
        ];
      };
      system.switch.enable = lib.mkForce false;
      networking = {
        hostName = lib.mkOverride 900 (
          lib.toLower (lib.replaceStrings [ "_" ] [ "-" ] config.virtualisation.test.nodeName)
        );
        # The machines find each other through the cluster's name server.
        extraHosts = lib.mkForce "";
      };

      systemd.services.test-console = {
        wantedBy = [ "multi-user.target" ];
        environment = lib.mapAttrs (_: lib.mkDefault) variables // {
          PATH = lib.mkForce (
            lib.makeBinPath (
              [
                journalctl
                "/run/wrappers"
                ""
              ]
              ++ map (it: dirOf (dirOf it.source)) wrapped
              ++ config.users.users.root.packages
              ++ [ config.system.path ]
            )
          );
        };
        # The image gets the programs and files that the script names.
        unitConfig.X-Script = "${pkgs.writeText "test-script" script}";
        serviceConfig = {
          ExecStart = "${pkgs.coreutils}/bin/sleep infinity";
          WorkingDirectory = "/tmp";
          RuntimeDirectory = "test-console";
        };
      };
      fediversity.podRoles.facts.test-console = {
        writes = podRolesModel.accounts.homes;
        startsShells =
          podRolesModel.text.matchesOf "su +(-|-l|--login) |sudo .*(-i|--login) |/run/current-system/sw" script
          != [ ];
      };
    }
    # What serves the virtual machine.
    (lib.optionalAttrs (options.virtualisation ? qemu) {
      virtualisation.fileSystems = lib.mkForce { };
      services.qemuGuest.enable = lib.mkForce false;
      systemd.services.register-nix-paths.enable = false;
    })
  ];
}
