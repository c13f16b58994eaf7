# The web site with data on two claims: a `DynamicUser=` keeps notes, in a role if the pods are native.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  isNative = config.fediversity.k8s.runtime == "native";
  amounts = cpu: memory: { inherit cpu memory; };
in
{
  imports = [ ./site-pods.nix ];
  systemd.services.site-notes = {
    wantedBy = [ "multi-user.target" ];
    path = [ pkgs.coreutils ];
    serviceConfig = {
      DynamicUser = true;
      StateDirectory = "notes";
    };
    script = ''
      echo started >> "$STATE_DIRECTORY/starts"
      exec sleep infinity
    '';
  };
  fediversity = lib.mkMerge [
    {
      k8s.runtime = lib.mkDefault "native";
      k8s.podSecurity = lib.mkDefault "restricted";
      podRoles.mainUnits = lib.optional (!isNative) "site-notes";
    }
    {
      podRoles.roles = lib.mkIf isNative { notes = { }; };
      podRoles.units = lib.mkIf isNative { notes = [ "site-notes" ]; };
      k8s.volumes = lib.mkIf isNative {
        notes = {
          path = "/var/lib/notes";
          pods = [ "notes" ];
        };
      };
      k8s.resources = lib.mkIf isNative (
        lib.genAttrs [ "worker" "notes" ] (_: {
          requests = amounts "50m" "128Mi";
          limits = amounts "500m" "512Mi";
        })
        // {
          main.requests = amounts "150m" "1Gi";
          main.limits = amounts "2" "2Gi";
        }
      );
    }
  ];
}
