# Kubernetes accepts every name that the manifests hold, and no two objects share one.
{
  node,
  each,
  refuse,
  ...
}:
let
  inherit (builtins) attrNames match stringLength;
  invalid = broken: refuse broken "invalid-name";

  isLabel = name: match "[a-z0-9]([-a-z0-9]*[a-z0-9])?" name != null && stringLength name <= 63;
  labelRule = "Use at most 63 lower-case letters, digits and inner dashes";

  portNames =
    owner: ports:
    each ports (
      name: port:
      invalid
        (
          !isLabel name
          || stringLength name > 15
          || match ".*[a-z].*" name == null
          || match ".*--.*" name != null
        )
        name
        "`${name}` cannot name a port of ${owner}. Use at most 15 lower-case letters, digits and single inner dashes, with a letter among them."
      ++
        invalid (builtins.any (other: other < name && ports.${other} == port) (attrNames ports)) name
          "The port `${name}` of ${owner} repeats the number and the protocol of another. Keep one of them."
    );

  roleName =
    name: role:
    let
      longest = "${node.name}-${name}${if role.metrics == null then "" else "-metrics"}";
      metricsPort = {
        inherit (role.metrics) port;
        protocol = "TCP";
      };
    in
    (
      if name == "main" then
        invalid true name "`main` is the name of the main pod. Give the role another name."
      else if !isLabel name then
        invalid true name "`${name}` cannot name a role. ${labelRule}."
      else
        invalid (stringLength longest > 63) name
          "The role `${name}` makes the object `${longest}`, whose name has more than 63 characters. Shorten the role or the host name."
    )
    ++
      invalid (role.metrics != null && node.roles ? "${name}-metrics") "${name}-metrics"
        "The role `${name}-metrics` has the name of the Service for the metrics of `${name}`. Rename one of the roles."
    ++
      invalid (role.metrics != null && (role.ports.metrics or metricsPort) != metricsPort) "metrics"
        "The role `${name}` has a port named `metrics` that is not its metrics port. Rename that port."
    ++ portNames "the role `${name}`" role.ports;
in
invalid (!isLabel node.name || match "[a-z].*" node.name == null) node.name (
  if node.name == "" then
    "The host name is empty, and the node's objects and images are named after it. A pod gets no name from DHCP, so set `networking.hostName`."
  else
    "The host name `${node.name}` cannot name Kubernetes objects. ${labelRule}, and start with a letter."
)
++ builtins.concatMap (
  name: invalid (!isLabel name) name "`${name}` cannot name a namespace. ${labelRule}."
) ([ node.k8s.namespace ] ++ node.k8s.served.sources.namespaces)
++
  invalid (match "[][A-Za-z0-9.:-]+(/[a-z0-9._-]+)*" node.k8s.registry == null) node.k8s.registry
    "`${node.k8s.registry}` cannot start the reference of an image. Use HOST[:PORT][/PATH], with a lower-case path, no scheme and no final `/`."
++ each node.roles roleName
++ portNames "the main pod" node.k8s.served.ports
++ each node.k8s.resources (
  name: _:
  invalid (
    name != "main" && !node.roles ? ${name}
  ) name "`fediversity.k8s.resources.${name}` names no pod. Use `main` or the name of a role."
)
