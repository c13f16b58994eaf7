# The options, and the assertions on them. This module changes no unit.
{
  # A node that imports another copy of this module still gets it once.
  key = "pod-roles/pod-roles";
  imports = [
    ./options/k8s.nix
    ./options/openbao.nix
    ./options/pod-roles.nix
  ];
}
