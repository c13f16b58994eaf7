# The web site as native pods, and the changes that its operator makes to it, each on top of the last.
let
  site =
    { config, ... }:
    {
      imports = [ ../probe/site-pods.nix ];
      systemd.services.site-report = {
        startAt = "yearly";
        path = [ config.services.postgresql.package ];
        serviceConfig.User = "site";
        script = "psql --command 'insert into stops default values'";
      };
      fediversity = {
        podRoles.mainUnits = [ "site-report" ];
        k8s = {
          runtime = "native";
          podSecurity = "restricted";
          pods.worker.autoscale = "external";
        };
      };
    };
  changes = [
    { systemd.services.site-worker.environment.LOG_LEVEL = "debug"; }
    { services.postgresql.settings.max_connections = 50; }
    {
      fediversity.k8s.ingress.web = {
        host = "example.org";
        port = "http";
      };
    }
    { fediversity.k8s.pods.worker.patch.spec.template.spec.enableServiceLinks = true; }
    { networking.hosts."192.0.2.1" = [ "mail.example.org" ]; }
  ];
  node = count: {
    imports = [ site ] ++ builtins.genList (builtins.elemAt changes) count;
    fediversity.k8s.namespace = "operations";
  };
in
{
  vm = null;
  nodes = builtins.listToAttrs (
    builtins.genList (count: {
      name = "operations-${toString count}";
      value = node count;
    }) (builtins.length changes + 1)
  );
}
