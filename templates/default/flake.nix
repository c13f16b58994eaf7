{
  inputs = {
    nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";
    # This name resolves through Nix's flake registry. Give it the place that this template came
    # from: `nix registry add pod-roles URL`, or write that URL here.
    pod-roles.url = "flake:pod-roles";
    pod-roles.inputs.nixpkgs.follows = "nixpkgs";
  };

  outputs =
    {
      self,
      nixpkgs,
      pod-roles,
    }:
    {
      nixosConfigurations.example = nixpkgs.lib.nixosSystem {
        modules = [
          pod-roles.nixosModules.k8s-pod
          ./node.nix
        ];
      };

      checks = pod-roles.lib.mkChecks self.nixosConfigurations;

      # `nix run . -- generate .#example --output out`
      packages.x86_64-linux.default = pod-roles.packages.x86_64-linux.default;
    };
}
