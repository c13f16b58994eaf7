# Runs the modular service `name` as a unit, or under the method k8s in the role that names it.
{ config, lib }:
name:
let
  inherit (config.fediversity) k8s podRoles;
  roleNames = lib.attrNames (lib.filterAttrs (_: role: role.service == name) podRoles.roles);
in
rec {
  inRole = podRoles.method == "k8s" && roleNames != [ ];
  roleName = lib.head roleNames;
  role = podRoles.roles.${roleName};
  rolePath = "fediversity.podRoles.roles.${roleName}";

  # The name at which the other units of the node reach the service.
  host =
    if inRole then
      "${config.networking.hostName}-${roleName}.${k8s.namespace}.svc.${k8s.clusterDomain}"
    else
      "localhost";

  serves = port: lib.any (p: p.port == port && p.protocol == "TCP") (lib.attrValues role.ports);

  # A role has the store, and its secrets under their base names.
  isSecret = file: !lib.hasPrefix "${builtins.storeDir}/" "${file}";
  pathInRole = file: if isSecret file then "/run/secrets/${baseNameOf file}" else "${file}";

  # Whether only the pods of a service role have the file.
  inRunSecrets =
    file: isSecret file && builtins.match "(/var)?/run/secrets/.*" (toString (/. + file)) != null;

  # Where the role, or else `unit`, finds each of `files`: paths by a name of our choice.
  locate =
    unit:
    lib.mapAttrs (
      id: file: if inRole then pathInRole file else "/run/credentials/${unit}.service/${id}"
    );
  credentials = lib.mapAttrsToList (
    id: file: "${id}:${lib.replaceStrings [ "%" ] [ "%%" ] "${file}"}"
  );

  # `./requires.nix` for a condition that only the role must meet.
  requires =
    holds: option: message:
    import ./requires.nix { inherit lib; } name (
      inRole -> holds
    ) option "the role `${roleName}` runs ${name}, ${message}";

  # The role must have each file among its secrets.
  requiresSecrets =
    files:
    let
      secrets = builtins.groupBy baseNameOf (lib.unique (lib.filter isSecret files));
    in
    lib.optionals inRole (
      lib.concatLists (
        lib.mapAttrsToList (secret: paths: [
          (requires (role.secrets ? ${secret}) "${rolePath}.secrets" "which reads /run/secrets/${secret}"
            "set `${rolePath}.secrets.\"${secret}\"`"
          )
          (requires (lib.length paths == 1) "${rolePath}.secrets"
            "where ${lib.concatStringsSep " and " paths} would both be /run/secrets/${secret}"
            "rename one of them"
          )
        ]) secrets
      )
    );

  # The configuration of a service that reads `files` when it starts.
  define =
    {
      argv,
      environment,
      files,
    }:
    let
      expiring = lib.filterAttrs (
        secret: value:
        value.template != null
        && !value.restart
        && lib.elem "/run/secrets/${secret}" (map pathInRole (lib.attrValues files))
      ) role.secrets;
    in
    {
      system.services.${name} = {
        process = { inherit argv; };
        systemd.service = lib.mkIf (!inRole) {
          inherit environment;
          after = [ "network.target" ];
          serviceConfig = {
            User = name;
            DynamicUser = true;
            StateDirectory = name;
            StateDirectoryMode = "0700";
            LoadCredential = credentials files;
          };
        };
      };
      fediversity.podRoles = {
        services = lib.mkIf inRole { ${name} = { inherit environment; }; };
        mainUnits = lib.mkIf (roleNames == [ ]) [ name ];
      };
      assertions = [
        (requires (lib.length roleNames == 1) "${rolePath}.service" "and so does `${lib.last roleNames}`"
          "keep one role, and give it more replicas"
        )
        (requires (expiring == { }) "${rolePath}.secrets"
          "which reads its secrets only when it starts, and these come from a template and can expire: ${toString (lib.attrNames expiring)}"
          "set `restart = true` for them"
        )
      ];
    };
}
