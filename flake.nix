{
  description = "Splits one NixOS node into Kubernetes pods";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      forSystems =
        outputs:
        builtins.mapAttrs (system: _: outputs nixpkgs.legacyPackages.${system}) {
          aarch64-linux = null;
          x86_64-linux = null;
        };
    in
    {
      nixosModules = {
        pod-roles = ./modules/pod-roles.nix;
        k8s-pod = ./modules/k8s-pod.nix;
        authelia = ./modules/apps/authelia;
        ldap = ./modules/apps/ldap;
        lldap = ./modules/apps/lldap;
        mastodon = ./modules/apps/mastodon;
        openbao-agent = ./modules/apps/openbao-agent;
      };

      lib = {
        policy = import ./nix/policy.nix;
        mkChecks = import ./nix/mk-checks.nix;
        mkVmTest = import ./nix/vm-test.nix;
      };

      packages = forSystems (pkgs: rec {
        default = pod-roles;
        pod-roles = pkgs.callPackage ./nix/package { };
        pod-init = pod-roles.override { crate = "pod-init"; };
        nix-plugin = pod-roles.override { crate = "pod-roles-nix-plugin"; };
      });

      checks = forSystems (
        pkgs:
        let
          inherit (pkgs.stdenv.hostPlatform) system;
          example =
            name:
            import ./nix/eval-node.nix {
              inherit nixpkgs;
              module = {
                imports = [ ./examples/${name}/node.nix ];
                nixpkgs.hostPlatform = system;
              };
            };
          examples = nixpkgs.lib.genAttrs [ "mastodon" "web-worker" ] example;
        in
        (self.lib.mkChecks examples).${system} // import ./tests/vm { inherit pkgs; }
      );

      devShells = forSystems (pkgs: {
        default = pkgs.callPackage ./nix/shell.nix { };
      });

      templates.default = {
        path = ./templates/default;
        description = "A NixOS node with one role, checked by `nix flake check`";
      };
    };
}
