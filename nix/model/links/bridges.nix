# The two ends of each entry of `fediversity.k8s.bridges`. Pods go by their names here.
{
  config,
  lib,
  names,
  accounts,
  pods,
  links,
  ...
}:
let
  inherit (links) hostOf podOf;

  # The users as whom some units work, each with the groups that any of them has.
  accountsOf =
    units:
    map (
      same: lib.head same // { groups = lib.unique (lib.concatMap (it: [ it.gid ] ++ it.groups) same); }
    ) (lib.attrValues (builtins.groupBy (it: toString it.uid) (map accounts.identityOf units)));

  # The rule `invalid-value` reports the others.
  bridges = lib.filter (it: it.server != null && (it.socket == null) != (it.port == null)) (
    lib.mapAttrsToList (
      name: bridge:
      let
        server = podOf bridge.unit;
        isClient = pod: pod != server && pods ? ${pod};
      in
      bridge
      // {
        inherit name server;
        clients = lib.filter isClient (lib.unique bridge.pods);
        secret = "${config.networking.hostName}.bridge-${name}";
        endpoint =
          if bridge.socket == null then { inherit (bridge) port; } else { inherit (bridge) socket; };
      }
    ) config.fediversity.k8s.bridges
  );
  servedBy = pod: lib.filter (bridge: bridge.server == pod && bridge.clients != [ ]) bridges;
  usedBy = pod: lib.filter (bridge: lib.elem pod bridge.clients) bridges;
  unitsOf =
    bridge:
    lib.optionals (bridge.socket != null) (lib.concatMap (pod: pods.${pod}.members) bridge.clients);

  nobody = {
    uid = 65534;
    gid = 65534;
    groups = [ ];
  };
  mayBeRoot = pod: pods.${pod}.kind == "systemd" || pods.${pod}.level == "baseline";

  # Each pair of a bridge and a user has a port. A hash keeps it the same when other pairs come.
  exitsByPod = lib.mapAttrs (
    pod: _:
    let
      users = lib.filter (it: it.uid != 0 || mayBeRoot pod) (accountsOf (guestsOf pod));
      pairsOf =
        bridge:
        let
          uids = lib.catAttrs "uid" (accountsOf (unitsOf bridge));
        in
        map (account: { inherit bridge account; }) (
          if bridge.socket == null then [ nobody ] else lib.filter (it: lib.elem it.uid uids) users
        );
      withPort =
        done: pair:
        let
          key =
            pair.bridge.name + lib.optionalString (pair.bridge.socket != null) "/${toString pair.account.uid}";
          hash = lib.fromHexString (lib.substring 0 6 (builtins.hashString "sha256" key));
          free = port: if lib.any (it: it.port == port) done then free (port + 1) else port;
        in
        done ++ [ (pair // { port = free (names.ORDER_PORT + 1 + lib.mod hash 3000); }) ];
    in
    lib.foldl' withPort [ ] (lib.concatMap pairsOf (servedBy pod))
  ) pods;

  guestsOf = pod: lib.concatMap unitsOf (servedBy pod);
in
{
  inherit guestsOf;

  exitsOf =
    pod:
    map (
      exits:
      (lib.head exits).account
      // {
        bridges = map (exit: {
          inherit (exit) port;
          inherit (exit.bridge) unit secret endpoint;
        }) exits;
      }
    ) (lib.attrValues (builtins.groupBy (exit: toString exit.account.uid) exitsByPod.${pod}));

  entrancesOf =
    pod:
    map (
      bridge:
      let
        uids = lib.catAttrs "uid" (accountsOf pods.${pod}.members);
        isOurs =
          exit: exit.bridge.name == bridge.name && (bridge.socket == null || lib.elem exit.account.uid uids);
        client = exit: if bridge.socket == null then "any" else toString exit.account.uid;
      in
      {
        inherit (bridge) name unit endpoint;
        wire.key = bridge.secret;
        host = hostOf bridge.server;
        routes = lib.listToAttrs (
          map (exit: lib.nameValuePair (client exit) { inherit (exit) port; }) (
            lib.filter isOurs exitsByPod.${bridge.server}
          )
        );
      }
    ) (usedBy pod);
}
