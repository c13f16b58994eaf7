# What joins a pod to the other pods of its node: `Links` of `crates/pod-spec`. The result is a
# function of the name of a pod.
{
  config,
  lib,
  # The entries of `../pods.nix`. Only their `objectName`, `kind`, `units` and `service` are read.
  pods,
}:
let
  inherit (config.fediversity) k8s;
  facts = import ../facts.nix { inherit config lib; };
  placement = import ../placement.nix facts;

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

  node = {
    inherit
      config
      lib
      pods
      facts
      placement
      ;
    hostOf = pod: "${serviceOf pod}.${k8s.namespace}.svc.${k8s.clusterDomain}";
    # The one pod that runs a unit, if that pod runs units at all.
    podOf =
      unit:
      let
        pod = placement.podOf unit;
        runs = pod != null && pods.${pod}.kind or "service" != "service";
      in
      if runs && config.systemd.services.${unit}.enable or false then pod else null;
  };
  bridges = import ./bridges.nix node;
  order = import ./order.nix node;
in
pod: {
  document = {
    service = serviceOf pod;
    entrances = bridges.entrancesOf pod;
    exits = bridges.exitsOf pod;
    waits = order.waitsOf pod;
    isAwaited = lib.any (other: lib.elem pod (lib.catAttrs "pod" (order.waitsOf other))) (
      lib.attrNames pods
    );
    units = import ./own-units.nix node pod;
  };
  # The units of other pods whose users connect to a socket of this pod.
  guests = bridges.guestsOf pod;
  # Its units that units of other pods start by a dependency.
  pulledIn = order.pulledIn pod;
  # The lines of `tmpfiles.d` that lead from the path of a socket to its entrance.
  tmpfiles = bridges.tmpfilesOf pod;
}
