# What a node needs to run on the stand-ins of `stand_ins.py`.
{
  # The store paths of our two programs.
  pod-roles,
  pod-init,
}:
{ config, lib, ... }:
let
  ours = mainProgram: path: {
    type = "derivation";
    name = mainProgram;
    outPath = builtins.storePath path;
    meta = { inherit mainProgram; };
  };
in
{
  fediversity.k8s = {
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
}
