# The names of the packages that may ship units of the node's own. Evaluation cannot see those files.
{ config, lib }:
let
  # Every node has these, and what they ship is the platform's.
  basePackages = [
    "dbus"
    "dbus-broker"
    "lvm2"
    "nix"
    "pod-role-gates"
    "util-linux"
  ];
  nameOf =
    package:
    builtins.unsafeDiscardStringContext (package.pname or package.name or (baseNameOf package));
in
lib.subtractLists basePackages (map nameOf config.systemd.packages)
++ config.boot.extraSystemdUnitPaths
