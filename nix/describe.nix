# A node as the `pod-roles` tool reads it: the JSON of `Node` in `src/node/mod.rs`.
{
  config,
  options,
  lib,
  ...
}@node:
let
  facts = import ./facts.nix { inherit config lib; };
  inherit (config.fediversity) k8s;

  filesOfUnit = lib.zipAttrs (
    lib.concatMap (
      { file, value }: map (name: { ${name} = file; }) (lib.attrNames value)
    ) options.systemd.services.definitionsWithLocations
  );
  filesOf =
    tree: if lib.isOption tree then tree.files else lib.concatMap filesOf (lib.attrValues tree);
in
facts
// {
  version = 1;
  inherit (config.fediversity.podRoles) acknowledged;
  # NixOS gives the host name a loopback address. In a pod, that name is the main pod's Service.
  hosts = lib.filterAttrs (_: names: names != [ ]) (
    config.networking.hosts
    // {
      "127.0.0.2" = lib.remove facts.name config.networking.hosts."127.0.0.2" or [ ];
    }
  );
  k8s = {
    inherit (k8s)
      namespace
      clusterDomain
      registry
      imagePullSecrets
      storage
      resources
      served
      ;
    openbao = {
      inherit (k8s.openbao)
        address
        caCertificate
        authPath
        audience
        nodePolicy
        ;
    };
  };
  systemdServices = lib.mapAttrs (
    name: service: service // { files = filesOfUnit.${name} or [ ]; }
  ) facts.systemdServices;
  definitions = import ./describe-units.nix node;
  files = lib.unique (filesOf {
    inherit (options.fediversity) podRoles;
    inherit (options.fediversity.k8s)
      namespace
      registry
      resources
      served
      ;
    inherit (options.networking) hostName;
  });
}
