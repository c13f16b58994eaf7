# What `deploy.sh` needs of an evaluated node, as the text of a JSON file.
config:
let
  outputs = config.system.build.podRoles;
in
builtins.toJSON {
  inherit (outputs) deployment plan;
  inherit (config.fediversity.k8s) scrapeConfigs;
  # Roles that run the node's image have no tag of their own.
  images = builtins.intersectAttrs outputs.tags outputs.images;
}
