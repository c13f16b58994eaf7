# One node with each kind of pod of the last release. Both that release and this project build it.
{
  vm = null;
  nodes.upgrade =
    { probe, ... }:
    {
      imports = [ ../probe/split.nix ];
      system.services.probe-api.process.argv = probe.command [ "service" ];
      fediversity = {
        k8s.namespace = "upgrade";
        podRoles.roles.api = {
          service = "probe-api";
          ports.http.port = 8080;
        };
      };
    };
}
