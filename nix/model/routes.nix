# The host names whose requests an Ingress or a Gateway brings to port 80 of a pod. The families of the
# web servers adapt their virtual hosts to that.
{ config, lib, ... }:
let
  inherit (config.fediversity) k8s podRoles;

  # `split` adds a port `http` that the pod does not have yet.
  numberOf =
    { pod, port, ... }:
    (k8s.served.ports // podRoles.roles.${pod}.ports or { }).${port}.port
      or (if port == "http" then 80 else null);
  entries = lib.optionals (podRoles.method == "k8s") (
    lib.filter (it: numberOf it == 80) (lib.attrValues k8s.ingress)
  );
  endsTls = it: it.tlsSecret != null || it.issuer != null || it.gateway != null;

  covers =
    name:
    { host, ... }:
    host == name
    ||
      lib.hasPrefix "*." host
      && builtins.match "[^.]+${lib.escapeRegex (lib.removePrefix "*" host)}" name != null;
  has = found: names: lib.any (name: lib.any (covers (lib.toLower name)) found) names;
in
{
  # Each takes the names of one virtual host.
  leadTo = has entries;
  endTlsOf = has (lib.filter endsTls entries);

  # The proxy of a cluster has an address in one of these ranges, so its word on the client counts.
  proxies = [
    "10.0.0.0/8"
    "100.64.0.0/10"
    "172.16.0.0/12"
    "192.168.0.0/16"
    "fc00::/7"
  ];
}
