# The one file in which options become pods. The result has an entry for `main` and for each role.
#
# A pod's `kind` says how it runs its units: "systemd" boots NixOS, and "native" runs each unit as a
# container. The role of a modular service is always native.
{
  config,
  lib,
  names,
  request,
  placement,
  units,
  files,
  links,
  external,
  nativeOf,
  ...
}:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (config.networking) hostName;

  runtimeOf = import ./runtime-of.nix k8s;
  # Only a node that no role splits can have units in no list.
  unlisted = lib.filter (unit: !placement.isClassified unit) (lib.attrNames request.systemdServices);
  inPods = lib.subtractLists external.units;
  servedBy =
    pod:
    map (it: { inherit (it) port protocol; }) (
      lib.filter (it: it.pod == pod) (lib.attrValues k8s.served.ports)
    );

  main = {
    objectName = hostName;
    kind = runtimeOf names.MAIN;
    units = lib.optionals mainRunsUnits (
      inPods (podRoles.mainUnits ++ podRoles.sharedUnits ++ unlisted)
    );
    # The main pod turns ready whether or not its served ports are bound.
    awaitedPorts = [ ];
    secrets = { };
    service = null;
    companion = false;
    # Whether it mounts the claim `<node>` at /var/lib.
    hasState = main.kind != "native" || hasVolumes || completed.${names.MAIN}.native.keepsState;
  };

  role = name: it: {
    inherit (it) secrets service companion;
    objectName = "${hostName}-${name}";
    awaitedPorts = lib.unique (lib.attrValues it.ports ++ servedBy name);
    hasState = false;
    kind = if it.service == null then runtimeOf name else "native";
    units =
      if it.service == null then
        inPods (podRoles.units.${name} or [ ] ++ podRoles.sharedUnits)
      else
        request.modularServices.${it.service} or [ ];
  };

  # Earlier manifests may have kept the directory of a volume on the main claim, so a node with a
  # volume has that claim, and a main pod to hand the directory over.
  hasVolumes = k8s.volumes != { };
  hasMain = mainRunsUnits || hasVolumes;
  mainRunsUnits =
    main.kind != "native"
    || podRoles.roles == { }
    || lib.any (unit: request.systemdServices.${unit}.enable or false) (
      inPods (podRoles.mainUnits ++ unlisted)
    );
  pods = lib.mapAttrs role podRoles.roles // lib.optionalAttrs hasMain { ${names.MAIN} = main; };

  # The pods that boot systemd share one image, which has the name of the first of them.
  firstToBoot = lib.findFirst (name: pods.${name}.kind == "systemd") null (
    lib.optional hasMain names.MAIN ++ lib.attrNames pods
  );

  complete =
    name: pod:
    pod
    // {
      inherit name;
      # The pod whose image this one runs.
      imageOf = if pod.kind == "systemd" then firstToBoot else name;
      volumes = lib.filterAttrs (_: volume: lib.elem name volume.pods) k8s.volumes;
      # The records of its services.
      members = units.named pod.units;
      # Among pods that boot systemd, a modular service gets only what it is known to need. Its pods
      # meet "restricted", and no unit of another pod waits for it.
      isSelfContained = pod.kind != runtimeOf name;
      # A role that only serves data gets nothing on a guess, since each change would restart it.
      isDataServer =
        let
          own = lib.filter (it: !lib.elem it.name podRoles.sharedUnits) completed.${name}.members;
          servers = lib.filter (it: it.facts.ownData.isServer or false) own;
        in
        name != names.MAIN
        && servers != [ ]
        && lib.all (it: lib.elem it.user (lib.catAttrs "user" servers)) own;
      level = if completed.${name}.isSelfContained then "restricted" else k8s.podSecurity;
      secretFiles = files.secretFilesOf name;
      links = links.of completed.${name};
      files = files.of completed.${name};
    }
    // lib.optionalAttrs (pod.kind == "native") { native = nativeOf completed.${name}; };
  completed = lib.mapAttrs complete pods;
in
completed
