# What the pods serve, and to whom.
{ lib, ... }:
let
  inherit (lib) types;
  inherit (import ./helpers.nix lib)
    entries
    flag
    optional
    required
    text
    texts
    textsByName
    withDefault
    ;
  sourcesOf = ports: {
    cidrs = texts [
      "0.0.0.0/0"
    ] "The address ranges that may reach ${ports}. `0.0.0.0/0` and `::/0` each mean anyone.";
    namespaces = texts [ "ingress" ] "The namespaces whose pods may reach ${ports}.";
    nodes = texts [
      "app"
    ] "The other nodes whose pods may reach ${ports}, as `NAME` or `NAMESPACE/NAME`.";
  };
  ownSources = optional (types.submodule { options = sourcesOf "this port"; }) {
    namespaces = [ "ingress" ];
  };
  servedPort = types.submodule {
    imports = [ ./port.nix ];
    options = {
      pod = text "main" "nginx" "The pod that listens there: `main`, or a role.";
      sources = ownSources "Replaces `served.sources` for this port. `{ }` admits only the node's own pods.";
      type =
        withDefault
          (types.enum [
            "ClusterIP"
            "LoadBalancer"
            "NodePort"
          ])
          "ClusterIP"
          "LoadBalancer"
          "The other two put the port on a second Service too, which leads into the cluster. If no sources are set for such a port, it admits anyone.";
    };
  };

  ingress = {
    host = required types.nonEmptyStr "example.org" "The host name of the requests.";
    path = text "/" "/api" "The prefix of their paths.";
    pod = text "main" "api" "The pod that answers them: `main`, or a role.";
    port = required types.nonEmptyStr "http" "A name in `served.ports`, or in the role's `ports`.";
    className =
      optional types.nonEmptyStr "nginx"
        "The class of the Ingress. `null` is the default class of the cluster.";
    tlsSecret =
      optional types.nonEmptyStr "web"
        "The Secret that holds the certificate of the Ingress.";
    issuer =
      optional types.nonEmptyStr "letsencrypt"
        "A ClusterIssuer of cert-manager, which fills that Secret. `tlsSecret` is then `<node>-<name>-tls` by default.";
    gateway =
      optional types.nonEmptyStr "infra/public"
        "A Gateway, as `NAMESPACE/NAME` or `NAME`. With it, the object is an HTTPRoute and no Ingress.";
    annotations = textsByName {
      "nginx.ingress.kubernetes.io/proxy-read-timeout" = "300";
    } "Annotations of the object.";
    sources = ownSources "Where the proxy runs. `null` means the port's sources and the Gateway's namespace or, if the port has no sources, anywhere.";
  };

  bridge = {
    unit = required types.nonEmptyStr "postgresql" "The unit that listens. Its list says in which pod.";
    socket =
      optional types.nonEmptyStr "/run/postgresql/.s.PGSQL.5432"
        "The path of its Unix socket, below `/run`.";
    port =
      optional (types.ints.between 1 65535) 6379
        "Its TCP port at `localhost`, in place of `socket`.";
    pods = required (types.listOf types.nonEmptyStr) [
      "worker"
    ] "The pods in which the socket or port appears: `main`, or roles.";
  };

  external = {
    host = required types.nonEmptyStr "pg-rw.databases.svc" "The name or address of the server.";
    port =
      optional (types.ints.between 1 65535) 6432
        "Its port. `null` is the usual one of such a server.";
    caSecret =
      optional types.nonEmptyStr "pg-ca"
        "A Secret whose `ca.crt` verifies the server. With `null`, PostgreSQL is verified by the node's own authorities, and other servers get no TLS.";
    logins =
      textsByName { miniflux = "pg-app"; }
        "For PostgreSQL: by the name of a user of the node, the Secret with its `username` and `password`.";
  };
in
{
  options.fediversity.k8s = {
    external =
      entries external { redis-app.host = "redis.cache.svc"; }
        "Servers outside the node, each by the name of the unit that it replaces. That unit runs in no pod, and its socket and port lead to the server.";
    bridges = entries bridge {
      redis = {
        unit = "redis-app";
        port = 6379;
        pods = [ "worker" ];
      };
    } "Sockets and loopback ports of one pod that appear at the same place in others, by name.";
    served = {
      ports = withDefault (types.attrsOf servedPort) { } {
        https.port = 443;
      } "The ports of the Service `<node>`, by name. It keeps its name whichever pods listen.";
      sources = sourcesOf "the served ports and the ports of the roles";
    };
    ingress =
      entries ingress
        {
          web = {
            host = "example.org";
            port = "http";
          };
        }
        "The ways of HTTP requests into the node, by name. Each is the object `<node>-<name>`, with a NetworkPolicy.";
    egress.apiServers =
      texts [ "10.0.0.10:6443" ]
        "The endpoints of the Service `kubernetes`, for a namespace that denies egress. With them, a NetworkPolicy permits DNS, the node's own pods, the API server, OpenBao and `external`, and closes all else that no policy of yours permits. `deploy` finds them by itself in such a namespace.";
    podMonitor = {
      enable = flag "Whether each Prometheus exporter, and each role with `metrics`, gets a PodMonitor for the Prometheus Operator.";
      labels = textsByName {
        release = "prometheus";
      } "The labels by which your Prometheus selects its monitors.";
      namespaces =
        withDefault (types.listOf types.nonEmptyStr) [ "monitoring" ] [ "observability" ]
          "The namespaces whose pods may read the metrics.";
    };
  };
}
