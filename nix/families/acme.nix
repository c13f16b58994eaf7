# `security.acme`: its orders in a pod, and the certificates that an Ingress has made needless.
{
  config,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel)
    names
    placement
    readers
    routes
    syntax
    ;
  inherit (config.security.acme) certs;
  inherit (config.fediversity.podRoles) facts;
  orderOf = name: "acme-order-renew-${name}";

  # A challenge reaches the pod only once that is ready. The module sets a long `RestartSec=`.
  ordering =
    cert:
    lib.optional (cert.dnsProvider == null) "ExecStartPre=-${names.POD_INIT} unit await-pod"
    ++ [ "Restart=on-failure" ];

  # The order cannot reload a service of another pod, so that service watches the certificate itself.
  watch = pkgs.writeShellScript "watch-certificate" ''
    PATH=${pkgs.coreutils}/bin:/bin
    # The order writes this file last.
    version() { cksum <"$1/full.pem"; }
    seen=$(version "$2")
    while sleep 15; do
      now=$(version "$2")
      [[ $now == "$seen" ]] || systemctl --no-block reload-or-restart "$1"
      seen=$now
    done &
  '';
  watchersOf =
    name: cert:
    lib.genAttrs (map (lib.removeSuffix ".service") cert.reloadServices) (unit: {
      nativeSettings = lib.optional (
        placement.podOf unit != placement.podOf (orderOf name)
      ) "ExecStartPost=${watch} %n ${builtins.toJSON (syntax.escape cert.directory)}";
    });

  webServers = lib.attrNames (lib.filterAttrs (_: it: it.servesWeb) facts);
  isHandedOver = lib.any (unit: lib.any (it: it.isHandedOver) facts.${unit}.sites) webServers;
  isNeedless =
    cert:
    isHandedOver
    && cert.postRun == ""
    && cert.reloadServices == [ ]
    && lib.elem cert.group ([ "acme" ] ++ map (it: config.services.${it}.group or null) webServers)
    && !lib.any (it: it.group == "acme" || lib.elem "acme" it.supplementaryGroups) (
      others podRolesModel.units.all
    )
    && others (readers.naming cert.directory) == [ ];
  others = lib.filter (it: !lib.hasPrefix "acme-" it.name);
  onlyIf = isSo: {
    forMachine = if isSo then "it is there for a certificate that the Ingress has now" else null;
  };

  factsOf = name: cert: [
    (watchersOf name cert)
    {
      ${orderOf name} = onlyIf (isNeedless cert) // {
        nativeSettings = ordering cert;
      };
      "acme-${name}" = onlyIf (isNeedless cert);
    }
  ];

  # The web server has stopped defining this for a certificate that another module adds to.
  cert =
    { name, config, ... }:
    {
      webroot = lib.mkIf (
        routes.endTlsOf [ name ] && config.dnsProvider == null && config.listenHTTP == null
      ) (lib.mkOverride 1400 "/var/lib/acme/acme-challenge");
    };
in
{
  options.security.acme.certs = lib.mkOption { type = lib.types.attrsOf (lib.types.submodule cert); };

  config.fediversity.podRoles.facts = lib.mkIf (certs != { }) (
    lib.mkMerge (
      lib.concatLists (lib.mapAttrsToList factsOf certs)
      ++ [ { acme-setup = onlyIf (lib.all isNeedless (lib.attrValues certs)); } ]
    )
  );
}
