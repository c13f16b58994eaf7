{
  inputs = {
    nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";
    # This name resolves through Nix's flake registry. `nix registry add pod-roles .` in a
    # checkout of pod-roles sets it. Or write here the address from which you cloned that.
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
