# The volumes of a pod, outer ones first: `Volume` of `runtime/pod-spec`.
{
  config,
  lib,
  text,
  names,
  lasting,
  mounts,
  ...
}:
pod:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (names) MAIN;
  private = lib.filter (it: it.key != "RuntimeDirectory" && it.key != "ConfigurationDirectory") (
    lib.concatMap (unit: lib.optionals unit.isDynamic unit.directories) pod.members
  );

  scales =
    name: podRoles.roles.${name}.replicas or 1 > 1 || k8s.pods.${name}.autoscale or null != null;

  # The directory of a `DynamicUser=` is a link into `private`. systemd could not move a mount there.
  realPath =
    path:
    let
      directory = lib.findFirst (it: text.isBelow it.path path) null private;
    in
    if directory == null then
      path
    else
      "${directory.root}/private${lib.removePrefix directory.root path}";

  targetOf = if pod.kind == "native" then mounts.targetOf else lib.id;

  entry = name: volume: {
    inherit name;
    inherit (volume) subPath;
    path = realPath (toString (/. + "/${targetOf volume.path}"));
    shared =
      volume.readWriteMany || lib.length (lib.unique volume.pods) > 1 || lib.any scales volume.pods;
    awaitsMain = pod.name != MAIN && lib.elem MAIN volume.pods && volume.subPath != null;
    onMainClaim = false;
  };
in
lib.sortOn (volume: volume.path) (
  lib.mapAttrsToList entry pod.volumes
  ++ lib.optionals (pod.name == MAIN) (lasting.volumesOf pod realPath)
)
