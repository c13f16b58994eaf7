# What evaluation gives for `node.nix`, and for variants of it.
let
  lib = import <nixpkgs/lib>;
  outputsWith =
    module:
    (import ../../../nix/eval-node.nix {
      module.imports = [
        ./node.nix
        module
      ];
    }).config.system.build.podRoles;

  stock = outputsWith { };
  changed = outputsWith {
    systemd = {
      services.worker.environment.LEVEL = "debug";
      services.sweep.serviceConfig.User = "sweeper";
      targets.work.description = "Work";
      tmpfiles.rules = [ "d /var/cache/spool/new 0750 worker shop" ];
    };
    environment.etc."worker.conf".text = "level = debug";
  };
  rolesOnly = outputsWith {
    services.postgresql.enable = lib.mkForce false;
    services.redis.servers.jobs.enable = lib.mkForce false;
    fediversity.podRoles.mainUnits = lib.mkForce [ ];
  };
  stateless = outputsWith {
    services.postgresql.enable = lib.mkForce false;
    services.redis.servers.jobs.enable = lib.mkForce false;
    systemd.services.idle.serviceConfig = {
      ExecStart = "/bin/idle";
      DynamicUser = true;
    };
    fediversity.podRoles.mainUnits = lib.mkForce [ "idle" ];
  };
  withVolume = outputsWith {
    services.postgresql.enable = lib.mkForce false;
    fediversity.podRoles.mainUnits = lib.mkForce [ "redis-jobs" ];
    fediversity.k8s.volumes.jobs = {
      path = "/var/lib/redis-jobs";
      pods = [ "main" ];
      size = "1Gi";
    };
  };
  # Steps that a pool's own user could not take, and one that cannot be read.
  poolWith =
    step:
    (outputsWith { systemd.services.phpfpm-back = step; })
    .pods.web.native.document.units."phpfpm-back.service".text;
  claims = outputs: lib.mapAttrs (_: pod: pod.hasState) outputs.pods;
in
{
  pods = lib.mapAttrs (name: pod: {
    inherit (pod.native) document;
    files = lib.listToAttrs (
      map (entry: lib.nameValuePair entry.path entry) stock.images.${name}.settings.contents
    );
    inherit (stock.images.${name}) absent;
    inputs = lib.attrNames (builtins.getContext (builtins.toJSON stock.images.${name}.settings));
  }) stock.pods;
  poolsOfRoot = map poolWith [
    { preStart = "chown nginx /var/cache/back/key"; }
    { preStart = "touch /run/elsewhere/key"; }
    { serviceConfig.ExecStartPre = "/bin/prepare"; }
  ];
  inherit (stock) tags;
  changedTags = changed.tags;
  claims = lib.mapAttrs (_: claims) {
    inherit
      stock
      rolesOnly
      stateless
      withVolume
      ;
  };
}
