# The configurations of lldap that cannot work in a role.
{ config, lib, ... }:
let
  cfg = config.fediversity.lldap;
  service = import ../modular-service.nix { inherit config lib; } "lldap";
  inherit (service) requires rolePath;
  inherit (import ../addresses.nix { inherit lib; }) isLocal;
  ports = import ./ports.nix;
in
{
  config.assertions = lib.mkIf (cfg.enable && service.inRole) [
    (requires service.role.companion "${rolePath}.companion"
      "and only its companion makes the bind user"
      "set `${rolePath}.companion = true`"
    )
    (requires (!isLocal cfg.host) "fediversity.lldap.host"
      "which other pods do not reach at the loopback address ${cfg.host}"
      "remove `fediversity.lldap.host`: its default is the role's Service"
    )
    (requires (!service.inRunSecrets cfg.readerBindPasswordFile)
      "fediversity.lldap.readerBindPasswordFile"
      "and only its own pods have /run/secrets"
      "remove `fediversity.lldap.readerBindPasswordFile`: by default an agent writes the file for the readers"
    )
    (requires cfg.tls.enable "fediversity.lldap.tls.enable" "so passwords cross the network"
      "set `fediversity.lldap.tls.enable = true`"
    )
    (requires (cfg.tls.caFile != null) "fediversity.lldap.tls.caFile"
      "and readers must verify its certificate"
      "set `fediversity.lldap.tls.caFile`"
    )
    (requires (cfg.tls.caFile == null || !service.inRunSecrets cfg.tls.caFile)
      "fediversity.lldap.tls.caFile"
      "and the readers in other pods have no ${cfg.tls.caFile}"
      "set `fediversity.lldap.tls.caFile` to a file of the store or of `fediversity.openbaoAgent.ldap`"
    )
    (requires (cfg.databaseUrlFile != null) "fediversity.lldap.databaseUrlFile"
      "and its pods have no volume for SQLite"
      "set `fediversity.lldap.databaseUrlFile`"
    )
    (requires (service.serves ports.ldaps) "${rolePath}.ports" "and readers need its Service"
      "set `${rolePath}.ports.ldaps.port = ${toString ports.ldaps}`"
    )
    (requires (!service.serves ports.ldap) "${rolePath}.ports"
      "whose port ${toString ports.ldap} takes passwords in plain text"
      "remove it from `${rolePath}.ports`"
    )
  ];
}
