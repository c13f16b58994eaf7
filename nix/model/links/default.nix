# What joins a pod to the other pods of its node.
{
  config,
  lib,
  text,
  syntax,
  names,
  request,
  placement,
  units,
  pods,
  bridges,
  external,
  order,
  ...
}:
let
  inherit (config.fediversity) k8s;

  serviceOf =
    pod:
    let
      wish = "${pods.${pod}.objectName}-link";
      isFree = lib.stringLength wish <= 63 && lib.all (it: it.objectName != wish) (lib.attrValues pods);
    in
    if isFree then
      wish
    else
      "${lib.substring 0 54 wish}-${lib.substring 0 8 (builtins.hashString "sha256" wish)}";

  # The directories in which a unit keeps data. One with a specifier differs from instance to
  # instance, and a `DynamicUser=` knows its own without `private`.
  directoriesOf =
    name:
    let
      unit = units.byName.${name};
      paths = lib.catAttrs "path" (
        lib.filter (it: it.key == "StateDirectory") unit.directories ++ unit.writable
      );
      normal =
        path: lib.replaceStrings [ "${names.STATE}/private/" ] [ "${names.STATE}/" ] (toString (/. + path));
    in
    map normal (lib.filter (text.matches "[^%]*") paths);
  isOwn =
    name: units.byName ? ${name} && (request.roles == { } || !lib.elem name request.sharedUnits);
in
{
  hostOf = pod: "${serviceOf pod}.${k8s.namespace}.svc.${k8s.clusterDomain}";

  # The name of the one pod that runs a unit.
  podOf =
    unit:
    let
      pod = placement.podOf unit;
    in
    if pod != null && pods ? ${pod} && units.byName ? ${unit} && !lib.elem unit external.units then
      pod
    else
      null;

  of =
    { name, ... }@pod:
    let
      entrances = bridges.entrancesOf name ++ external.entrancesOf pod;
      # In a native pod the directory of a socket may be another user's, so its path is a link.
      isLinked = it: pod.kind == "native" && dirOf it.endpoint.socket or "/run/port" != "/run";
      target = it: "${names.MARKS}/bridge-${it.name}";
      placed =
        it: removeAttrs it [ "name" ] // lib.optionalAttrs (isLinked it) { endpoint.socket = target it; };
    in
    {
      # `Links` of `runtime/pod-spec`.
      document = {
        service = serviceOf name;
        entrances = map placed entrances;
        logins = external.loginsOf pod;
        exits = bridges.exitsOf name;
        waits = order.waitsOf name;
        # A pod with exits always answers, so that a new wait does not restart it.
        isAwaited =
          bridges.exitsOf name != [ ]
          || lib.any (other: lib.elem name (lib.catAttrs "pod" (order.waitsOf other))) (lib.attrNames pods);
        units = lib.genAttrs (lib.filter isOwn pod.units) directoriesOf;
      };
      # The units of other pods whose users connect to a socket of this pod.
      guests = bridges.guestsOf name;
      # The names of its units that units of other pods start by a dependency.
      pulledIn = order.pulledIn name;
      # The lines of `tmpfiles.d` that lead from the path of a socket to its entrance.
      tmpfiles = map (
        it: "L+ ${builtins.toJSON (syntax.escape it.endpoint.socket)} - - - - ${target it}"
      ) (lib.filter isLinked entrances);
    };
}
