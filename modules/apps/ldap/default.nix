# The ldap contract: how a reader reaches the node's directory from the pod that it runs in.
{ config, lib, ... }:
let
  inherit (lib) mkOption types;
  inherit (config.fediversity) podRoles;
  inherit (config.fediversity.ldap) provider readers;
  inherit (import ../addresses.nix { inherit lib; }) isLocal;
  serviceOf = import ../modular-service.nix { inherit config lib; };

  coordinates = {
    url = {
      type = types.nonEmptyStr;
      example = "ldaps://directory.example.org:636";
      description = "The URL of the directory.";
    };
    baseDn = {
      type = types.nonEmptyStr;
      example = "dc=example,dc=org";
      description = "The root of the directory.";
    };
    bindDn = {
      type = types.nonEmptyStr;
      example = "uid=reader,ou=people,dc=example,dc=org";
      description = "The user that reads the directory.";
    };
    caFile = {
      type = types.nullOr types.path;
      example = lib.literalExpression "./ca.pem";
      description = "The authority of the directory's certificate. It is `null` for a public authority, and without TLS.";
    };
    passwordFile = {
      type = types.externalPath;
      example = "/run/openbao-agent-ldap/secrets/password";
      description = "The file with the password of `bindDn`.";
    };
  };

  readerType =
    { name, ... }:
    let
      inherit (serviceOf name) inRole pathInRole;
      locate = file: if inRole then pathInRole file else "${file}";
      given =
        lib.throwIf (provider == null)
          "`${name}` reads the ldap contract. Set `fediversity.lldap.enable` or `fediversity.ldap.provider`."
          provider;
    in
    {
      options = lib.mapAttrs (_: option: mkOption (option // { readOnly = true; })) coordinates;
      config = {
        inherit (given) url baseDn bindDn;
        caFile = lib.mapNullable locate given.caFile;
        passwordFile = locate given.passwordFile;
      };
    };

  assertionsOf =
    name: reader:
    let
      service = serviceOf name;
      requires =
        holds:
        import ../requires.nix { inherit lib; } name holds [
          "fediversity"
          "ldap"
          "readers"
          name
        ];
      roleUnits = lib.concatLists (lib.attrValues podRoles.units);
      outsideMain =
        service.inRole
        ||
          podRoles.method == "k8s" && roleUnits != [ ] && lib.elem name (roleUnits ++ podRoles.sharedUnits);
    in
    service.requiresSecrets (
      lib.remove null [
        reader.passwordFile
        reader.caFile
      ]
    )
    ++ [
      (requires (config.systemd.services ? ${name})
        "`fediversity.ldap.readers.${name}` must have the name of a unit or of a modular service"
        "rename the reader"
      )
      (requires (outsideMain -> !isLocal reader.url)
        "`${name}` reads the ldap contract outside the main pod, where ${reader.url} does not lead to the directory"
        "run the directory as a role, or the reader in the main pod"
      )
    ];
in
{
  key = "pod-roles/apps/ldap";
  imports = [ ../openbao-agent ];

  options.fediversity.ldap = {
    provider = mkOption {
      type = types.nullOr (types.submodule { options = lib.mapAttrs (_: mkOption) coordinates; });
      default = null;
      description = "The directory, as a unit of the node reaches it. `fediversity.lldap` sets it.";
    };
    readers = mkOption {
      type = types.attrsOf (types.submodule readerType);
      default = { };
      example.mailer = { };
      description = "The readers, by the name of their unit or modular service. Set a name to `{ }`, and read its coordinates from this option.";
    };
  };

  config = lib.mkIf (readers != { }) {
    fediversity.openbaoAgent.ldap.units = lib.filter (name: !(serviceOf name).inRole) (
      lib.attrNames readers
    );
    assertions = lib.concatLists (lib.mapAttrsToList assertionsOf readers);
  };
}
