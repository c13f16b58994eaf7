# A node as the `pod-roles` tool reads it: the JSON of `Node` in `src/node/mod.rs`.
{
  config,
  options,
  lib,
  pkgs,
  ...
}@node:
let
  facts = import ./facts.nix { inherit config lib; };
  settings = import ./settings.nix { inherit options lib; };

  filesOf =
    tree: if lib.isOption tree then tree.files else lib.concatMap filesOf (lib.attrValues tree);
in
facts
// {
  version = 1;
  inherit (config.fediversity.podRoles) acknowledged;
  facts = import ./unit-facts.nix { inherit config options lib; };
  # NixOS gives the host name a loopback address. In a pod, that name is the main pod's Service.
  hosts = lib.filterAttrs (_: names: names != [ ]) (
    config.networking.hosts
    // {
      "127.0.0.2" = lib.remove facts.name config.networking.hosts."127.0.0.2" or [ ];
    }
  );
  architecture = pkgs.stdenv.hostPlatform.go.GOARCH;
  k8s = settings.values;
  pods = lib.mapAttrs (_: pod: {
    inherit (pod) imageOf files;
    secretFiles = lib.attrNames pod.secretFiles;
    links = pod.links.document;
    native = pod.native.document or null;
  }) config.system.build.podRoles.pods or { };
  rankedLists = import ./ranked-lists.nix { inherit options lib; };
  definitions = import ./describe-units.nix node;
  system =
    if facts.method == "k8s" then
      import ./describe-system.nix { inherit config options lib; }
    else
      null;
  files = lib.unique (
    filesOf options.fediversity.podRoles
    ++ settings.files
    ++ options.networking.hostName.files
    ++ options.networking.hosts.files
    ++ options.networking.domain.files
  );
}
