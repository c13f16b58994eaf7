# The one place where options become pods. The result has an entry for `main` and for each role.
#
# A pod's `kind` says how it runs its programs: "systemd" boots NixOS, "native" runs each unit as a
# container, and "service" runs the process of one modular service beside pods that boot NixOS.
{
  config,
  lib,
  pkgs,
  ...
}@node:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (config.networking) hostName;
  names = import ./names.nix;
  facts = import ./facts.nix { inherit config lib; };
  placement = import ./placement.nix facts;

  runtimeOf = import ./runtime-of.nix k8s;
  # Only a node that no role splits can have units in no list.
  unlisted = lib.filter (unit: !placement.isClassified unit) (lib.attrNames facts.systemdServices);

  main = {
    objectName = hostName;
    kind = runtimeOf names.MAIN;
    units = lib.optionals mainRunsUnits (podRoles.mainUnits ++ podRoles.sharedUnits ++ unlisted);
    # The main pod turns ready whether or not its served ports are bound.
    awaitedPorts = [ ];
    secrets = { };
    # Whether it mounts the claim `<node>` at /var/lib.
    hasState = main.kind != "native" || hasVolumes || completed.${names.MAIN}.native.keepsState;
  };

  role =
    name: request:
    {
      inherit (request) secrets;
      objectName = "${hostName}-${name}";
      awaitedPorts = lib.attrValues request.ports;
      hasState = false;
    }
    // (
      if request.service == null then
        {
          kind = runtimeOf name;
          units = podRoles.units.${name} or [ ] ++ podRoles.sharedUnits;
        }
      else if runtimeOf name == "native" then
        {
          kind = "native";
          units = facts.modularServices.${request.service} or [ ];
          inherit (request) service companion;
        }
      else
        {
          kind = "service";
          units = [ ];
          inherit (request) service companion;
        }
    );

  # Earlier manifests may have kept the directory of a volume on the main claim, so a node with a
  # volume has that claim, and a main pod to hand the directory over.
  hasVolumes = k8s.volumes != { };
  hasMain = mainRunsUnits || hasVolumes;
  mainRunsUnits =
    main.kind != "native"
    || podRoles.roles == { }
    || lib.any (unit: facts.systemdServices.${unit}.enable or false) (podRoles.mainUnits ++ unlisted);
  pods = lib.mapAttrs role podRoles.roles // lib.optionalAttrs hasMain { ${names.MAIN} = main; };

  # The pods that boot systemd share one image, which has the name of the first of them.
  firstToBoot = lib.findFirst (name: pods.${name}.kind == "systemd") null (
    lib.optional hasMain names.MAIN ++ lib.attrNames pods
  );
  ofAllPods = {
    inherit
      config
      lib
      pkgs
      pods
      ;
  };
  podsOfSecretFile = lib.mapAttrs (import ./files/pods-of-secret-file.nix ofAllPods) k8s.secretFiles;
  filesOf = import ./files ofAllPods;
  linksOf = import ./links { inherit config lib pods; };

  complete =
    name: pod:
    pod
    // {
      inherit name;
      # The pod whose image this one runs.
      imageOf = if pod.kind == "systemd" then firstToBoot else name;
      volumes = lib.filterAttrs (_: volume: lib.elem name volume.pods) k8s.volumes;
      secretFiles = lib.filterAttrs (path: _: lib.elem name podsOfSecretFile.${path}) k8s.secretFiles;
      links = linksOf name;
      files = filesOf completed.${name};
    }
    // lib.optionalAttrs (pod.kind == "native") { native = nativeOf completed.${name}; };
  nativeOf = import ./native node;
  completed = lib.mapAttrs complete pods;
in
completed
