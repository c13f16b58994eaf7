# Three generations of one node.
let
  first = {
    imports = [ ../probe/split.nix ];
    fediversity.k8s.namespace = "updates";
  };

  # Its name sorts first, so a fresh system gives it the number of `probe-owner`.
  with-user = {
    imports = [ first ];
    users = {
      users.probe-added = {
        isSystemUser = true;
        group = "probe-added";
      };
      groups.probe-added = { };
    };
  };

  # `probe-movable` goes from the main pod to the workers, and the role `other` goes away.
  rearranged =
    { lib, ... }:
    {
      imports = [ with-user ];
      systemd.services.probe-other.enable = false;
      systemd.services.probe-worker.requires = lib.mkForce [ ];
      fediversity.podRoles = {
        roles = lib.mkForce { worker.replicas = 2; };
        units = lib.mkForce {
          worker = [
            "probe-worker"
            "probe-on-demand"
            "probe-task@"
            "probe-watching"
            "probe-movable"
          ];
        };
        mainUnits = lib.mkForce [
          "probe-web"
          "probe-writer"
          "probe-timed"
        ];
      };
    };
in
{
  nodes = { inherit first with-user rearranged; };
}
