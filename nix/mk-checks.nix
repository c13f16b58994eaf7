# The `checks` output of a flake, for its nodes: `checks = mkChecks self.nixosConfigurations`.
# A node that does not import the module is left out.
nodes:
let
  inherit (builtins) attrNames filter;
  names = filter (name: nodes.${name}.options ? fediversity.podRoles) (attrNames nodes);
  check = name: {
    name = "pod-roles-${name}";
    value = nodes.${name}.config.system.build.podRoles.check;
  };
in
builtins.mapAttrs (_: names: builtins.listToAttrs (map check names)) (
  builtins.groupBy (name: nodes.${name}.pkgs.stdenv.buildPlatform.system) names
)
