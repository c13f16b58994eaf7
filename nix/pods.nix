# The one place where options become pods. The result has an entry for `main` and for each role.
#
# A pod's `kind` says how it runs its programs: "systemd" boots NixOS, and "service" runs the
# process of one modular service. `imageOf` names the pod whose image it runs.
{ config, lib }:
let
  inherit (config.fediversity) podRoles;
  inherit (config.networking) hostName;
  names = import ./names.nix;
  facts = import ./facts.nix { inherit config lib; };
  placement = import ./placement.nix facts;

  # Only a node that no role splits can have units in no list.
  unlisted = lib.filter (unit: !placement.isClassified unit) (lib.attrNames facts.systemdServices);

  main = {
    name = names.MAIN;
    objectName = hostName;
    kind = "systemd";
    imageOf = names.MAIN;
    units = podRoles.mainUnits ++ podRoles.sharedUnits ++ unlisted;
    # The main pod turns ready whether or not its served ports are bound.
    awaitedPorts = [ ];
    secrets = { };
  };

  role =
    name: request:
    {
      inherit name;
      inherit (request) secrets;
      objectName = "${hostName}-${name}";
      awaitedPorts = lib.attrValues request.ports;
    }
    // (
      if request.service == null then
        {
          kind = "systemd";
          imageOf = names.MAIN;
          units = podRoles.units.${name} or [ ] ++ podRoles.sharedUnits;
        }
      else
        {
          kind = "service";
          imageOf = name;
          inherit (request) service companion;
        }
    );
in
lib.mapAttrs role podRoles.roles // { ${main.name} = main; }
