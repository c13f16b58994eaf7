# The toplevel of a node. Without `rules`, it is the same container with no rule and no gate.
{
  module,
  rules ? true,
}:
(import <nixpkgs/nixos> {
  configuration.imports = [
    (/. + module)
  ]
  ++ (
    if rules then
      [ ../../modules/k8s-pod.nix ]
    else
      [
        ../../modules/k8s/container.nix
        ../../modules/options/facts.nix
        ../../modules/options/k8s.nix
        ../../modules/options/network.nix
        ../../modules/options/pod-roles.nix
        ../../modules/options/storage.nix
        { _module.args.podRolesModel.names = import ../../nix/model/names.nix; }
      ]
  );
}).system
