# Apache. Behind a proxy of the cluster that ends TLS, a virtual host serves plain HTTP, and tells its
# applications the scheme and the client that the proxy saw.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) routes text;
  inherit (podRolesModel.origins) changed given;
  inherit (import ./helpers.nix lib) scales;
  cfg = config.services.httpd;

  host =
    { config, options, ... }:
    let
      inherit (config.inCluster) isHandedOver names;
      ifHandedOver = new: changed (old: if isHandedOver then new else old);
      lines = given options.listen;
      addresses = if lines == [ ] then config.listenAddresses else lib.catAttrs "ip" lines;
    in
    {
      options = {
        inCluster = lib.mkOption {
          type = lib.types.raw;
          internal = true;
          description = "`VirtualHost` of `src/node/facts.rs`.";
        };
        enableACME = ifHandedOver false;
        useACMEHost = ifHandedOver null;
        forceSSL = ifHandedOver false;
        addSSL = ifHandedOver false;
        onlySSL = ifHandedOver false;
        listen = ifHandedOver [ ];
        extraConfig = changed (
          old:
          lib.optionalString
            (routes.leadTo names && !lib.hasInfix "RemoteIPHeader" (text.plain cfg.extraConfig))
            ''
              RemoteIPHeader X-Forwarded-For
              RemoteIPInternalProxy ${toString routes.proxies}
            ''
          + lib.optionalString isHandedOver ''
            ServerName https://${config.hostName}
            SetEnvIf Request_URI . HTTPS=on
            RequestHeader set X-Forwarded-Proto https
          ''
          + old
        );
      };
      config.inCluster = rec {
        names = [ config.hostName ] ++ config.serverAliases;
        hasTls =
          given options.forceSSL
          || given options.addSSL
          || given options.onlySSL
          || lib.any (it: it.ssl) lines;
        isRoutable =
          lib.all (text.matches "[*]|0[.]0[.]0[.]0|[[]::0?[]]") addresses
          && lib.all (it: it.port == 80 || it.port == 443) lines
          && !lib.hasInfix "SSLVerifyClient" (text.plain (given options.extraConfig));
        isHandedOver = routes.endTlsOf names && hasTls && isRoutable;
        needsHttps = !isHandedOver && (given options.forceSSL || given options.onlySSL);
        uploadLimits = [ "0" ];
      };
    };

  hosts = lib.attrValues cfg.virtualHosts;
  sites = lib.catAttrs "inCluster" hosts;
  locations = lib.concatMap (it: lib.attrValues it.locations) hosts;
  targetsIn =
    it:
    map lib.last (
      text.matchesOf "(ProxyPass|BalancerMember|RewriteRule|SetHandler)[^\n]*[ \":|]([a-z]+://[^[:space:]\"]+)" it.extraConfig
    );
  roots = lib.remove null (lib.catAttrs "documentRoot" hosts);
in
{
  options.services.httpd.virtualHosts = lib.mkOption {
    type = lib.types.attrsOf (lib.types.submodule host);
  };

  config = lib.mkIf cfg.enable {
    fediversity.podRoles.facts.httpd = scales // {
      inherit sites;
      servesWeb = true;
      roots = map (it: "${it}") roots;
      moreConfiguration = {
        root = map toString roots;
        proxyPass = lib.catAttrs "proxyPass" locations ++ lib.concatMap targetsIn (hosts ++ locations);
      };
    };
    services.httpd.extraModules = lib.optionals (lib.any (it: routes.leadTo it.names) sites) [
      "headers"
      "remoteip"
      "setenvif"
    ];
  };
}
