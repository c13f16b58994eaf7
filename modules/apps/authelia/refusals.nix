# The configurations of authelia that cannot work in a role.
{ config, lib, ... }:
let
  cfg = config.fediversity.authelia;
  inherit (import ../addresses.nix { inherit lib; }) isLocal;
  service = import ../modular-service.nix { inherit config lib; } "authelia";
  inherit (service) requires rolePath;
  port = import ./port.nix;

  onNetwork =
    server:
    requires (cfg.${server} == null || !isLocal cfg.${server}.address)
      "fediversity.authelia.${server}.address"
      "and its pods have no local Postgres or mail server"
      "give `fediversity.authelia.${server}` an address on the network";
in
{
  config.assertions = lib.mkIf (cfg.enable && service.inRole) [
    (requires (cfg.caFile != null) "fediversity.authelia.caFile" "and nginx must verify its certificate"
      "set `fediversity.authelia.caFile`"
    )
    (requires (cfg.caFile == null || !service.inRunSecrets cfg.caFile) "fediversity.authelia.caFile"
      "and nginx in the main pod has no ${cfg.caFile}"
      "set `fediversity.authelia.caFile` to a file of the store or of a `fediversity.openbaoAgent`"
    )
    (requires (!isLocal cfg.host) "fediversity.authelia.host"
      "which nginx does not reach at the loopback address ${cfg.host}"
      "remove `fediversity.authelia.host`: its default is the role's Service"
    )
    (requires (cfg.settings.storage.local or null == null) "fediversity.authelia.postgres"
      "and its pods have no volume for a local database"
      "set `fediversity.authelia.postgres`"
    )
    (requires (cfg.smtp != null) "fediversity.authelia.smtp"
      "and nobody reads notifications in a file of its pods"
      "set `fediversity.authelia.smtp`"
    )
    (requires (!cfg.forwardAuth.enable) "fediversity.authelia.forwardAuth.enable"
      "so each restart for a new credential would lock all protected hosts"
      "turn `fediversity.authelia.forwardAuth.enable` off, or run authelia in the main pod"
    )
    (onNetwork "postgres")
    (onNetwork "smtp")
    (requires (service.serves port) "${rolePath}.ports" "and nginx needs its Service"
      "set `${rolePath}.ports.https.port = ${toString port}`"
    )
    (requires (service.role.replicas <= 1 || cfg.settings.session.redis or null != null)
      "${rolePath}.replicas"
      "whose replicas each keep their own sessions"
      "set `fediversity.authelia.settings.session.redis`, or run one replica"
    )
  ];
}
