# The firewall inside a pod that boots systemd lets the pod's ports through. Other pods have none.
{
  node,
  isNative,
  each,
  refuse,
  ...
}:
let
  inherit (builtins) any attrValues match;
  inherit (node) firewall;

  # A pod receives on eth0. iptables ends a pattern with `+`, and nftables with `*`.
  isPods = interface: match "eth0|(|e|et|eth|eth0)[+*]" interface != null;
  contains =
    { port, protocol, ... }:
    open:
    builtins.elem port open."allowed${protocol}Ports"
    || any (range: range.from <= port && port <= range.to) open."allowed${protocol}PortRanges";
  opens =
    port:
    !firewall.enable
    || contains port firewall
    || any isPods firewall.trustedInterfaces
    || any (name: isPods name && contains port firewall.interfaces.${name}) (
      builtins.attrNames firewall.interfaces
    );

  allOpen =
    pod: owner:
    builtins.concatMap (
      port:
      refuse (!isNative pod && !opens port) "closed-port" pod
        "The firewall of the node drops connections to ${port.protocol} port ${toString port.port} of ${owner}. Add it to `networking.firewall.allowed${port.protocol}Ports`."
    );

  tcp = port: {
    inherit port;
    protocol = "TCP";
  };

  reachable =
    name: role:
    let
      peers = role.peers.port or null;
      ports = attrValues role.ports;
      peersAlone = builtins.isInt peers && !any (named: named.port == peers) ports;
      received =
        ports
        ++ (if role.metrics == null then [ ] else [ (tcp role.metrics.port) ])
        ++ (if peersAlone then [ (tcp peers) ] else [ ]);
    in
    refuse (builtins.isString peers && !role.ports ? ${peers}) "closed-port" name
      "The peers of the role `${name}` use the port `${toString peers}`, which the role does not have. Use a name of `roles.${name}.ports`, or a number."
    ++ (if role.service == null then allOpen name "the role `${name}`" received else [ ]);
in
each node.roles reachable
++ each node.k8s.served.ports (
  _: port:
  allOpen port.pod "the pod `${port.pod}`" (
    if node.roles.${port.pod}.service or null == null then [ port ] else [ ]
  )
)
