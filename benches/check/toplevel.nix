# The toplevel of the Mastodon example. Without `rules`, it is the same container with no rule and
# no gate.
{ rules }:
(import <nixpkgs/nixos> {
  configuration = {
    imports = [
      ../../examples/mastodon/node.nix
    ]
    ++ (
      if rules then
        [ ../../modules/k8s-pod.nix ]
      else
        [
          ../../modules/k8s/container.nix
          ../../modules/options/k8s.nix
          ../../modules/options/pod-roles.nix
        ]
    );
  };
}).system
