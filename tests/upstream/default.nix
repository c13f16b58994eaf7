# The file of `nix/vm-test/nixos-test.nix` for one test, with nixpkgs as it is.
{
  # An attribute path of `nixosTests`, `survey:` and a machine of the surveys, or `own:` and a test of `own/`.
  name,
  namespace,
  # The store paths of our two programs.
  pod-roles,
  pod-init,
}:
let
  pkgs = import <nixpkgs> {
    config.allowUnfree = true;
    overlays = [ ];
  };
  inherit (pkgs) lib;
  parts = lib.splitString ":" name;
  test =
    {
      own = ./own + "/${lib.last parts}.nix";
      survey = {
        name = baseNameOf (lib.last parts);
        node.pkgsReadOnly = false;
        nodes.machine = import ../data/machines/server-of.nix (lib.last parts);
        testScript = builtins.readFile ./set_up_steps.py;
      };
    }
    .${lib.head parts} or (lib.getAttrFromPath (lib.splitString "." name) pkgs.nixosTests);
  ours = mainProgram: path: {
    type = "derivation";
    name = mainProgram;
    outPath = builtins.storePath path;
    meta = { inherit mainProgram; };
  };
in
import ../../nix/vm-test/nixos-test.nix {
  inherit pkgs test;
  module = { config, ... }: {
    fediversity.k8s = {
      inherit namespace;
      package = ours "pod-roles" pod-roles;
      initPackage = ours "pod-init" pod-init;
    };
    # Debian's programs cannot read the locales of nixpkgs.
    i18n.defaultLocale = lib.mkDefault "C.UTF-8";
    # Debian's sshd confines itself here.
    systemd.tmpfiles.rules =
      lib.optional config.services.openssh.enable "d /run/sshd"
      # The script of its test would make this library.
      ++ lib.optional config.services.calibre-web.enable "f ${config.services.calibre-web.options.calibreLibrary}/metadata.db";
    # It would only be stubs, and takes time to evaluate.
    documentation.enable = lib.mkDefault false;

  };
}
