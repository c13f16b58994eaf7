# Caddy. Behind a proxy of the cluster that ends TLS, a site serves plain HTTP and trusts that proxy.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) routes text;
  inherit (podRolesModel.origins) changed given;
  cfg = config.services.caddy;

  # `builtins.split` forgets which packages a text names.
  rewritten =
    pattern: new: old:
    lib.substring 0 0 old
    + lib.concatMapStrings (it: if lib.isList it then new it else it) (builtins.split pattern old);
  withSetting =
    directive: setting:
    rewritten "((^|\n)[ \t]*(${directive}) [^\n#]*)" (
      it:
      let
        line = "\n${lib.trim (lib.head it)}";
      in
      if lib.hasSuffix "{" line then "${line}\n${setting}\n" else "${line} {\n${setting}\n}\n"
    );
  # `remote_ip` would match the proxy, which has a private address.
  byClient = rewritten "([[:space:]])remote_ip([[:space:]])" (lib.concatStringsSep "client_ip");
  behindProxy = lib.flip lib.pipe [
    (rewritten "(^|\n)[ \t]*tls( [^\n{]*)?([{]([^{}]|[{][^{}]*[}])*[}])?" (_: "\n"))
    (withSetting "reverse_proxy|php_fastcgi" "trusted_proxies ${toString routes.proxies}")
    (withSetting "php_fastcgi" "env HTTPS on")
    byClient
  ];

  host =
    { config, options, ... }:
    let
      addresses = map lib.head (
        text.matchesOf "([^, ]+)" (toString ([ (given options.hostName) ] ++ given options.serverAliases))
      );
      parts = map (builtins.match "(https?://)?([^:/]+)(:80|:443)?") addresses;
      isPlain = it: lib.head it == "http://" || lib.last it == ":80";
      known = lib.remove null parts;
      inherit (config.inCluster) isHandedOver names;
      ifHandedOver = change: changed (old: if isHandedOver then change old else old);
    in
    {
      options = {
        inCluster = lib.mkOption {
          type = lib.types.raw;
          internal = true;
          description = "`VirtualHost` of `src/node/facts.rs`.";
        };
        hostName = ifHandedOver (_: lib.concatMapStringsSep " " (it: "http://${it}") (lib.unique names));
        serverAliases = ifHandedOver (_: [ ]);
        useACMEHost = ifHandedOver (_: null);
        extraConfig = changed (
          old:
          if isHandedOver then
            behindProxy old
          else if routes.leadTo names then
            byClient old
          else
            old
        );
      };
      config.inCluster = rec {
        names = map (it: lib.elemAt it 1) known;
        hasTls = !lib.all isPlain known;
        isRoutable =
          known == parts
          && config.listenAddresses == [ ]
          && !lib.hasInfix "client_auth" (text.plain (given options.extraConfig))
          # Caddy takes each address once, so a name with one site for each scheme stays as it is.
          && !lib.any (it: it.hasTls != hasTls && lib.intersectLists it.names names != [ ]) sites;
        isHandedOver = routes.endTlsOf names && hasTls && isRoutable;
        needsHttps = hasTls && !isHandedOver;
        uploadLimits = [ "0" ];
      };
    };

  sites = lib.catAttrs "inCluster" (lib.attrValues cfg.virtualHosts);
  texts = [ cfg.extraConfig ] ++ lib.catAttrs "extraConfig" (lib.attrValues cfg.virtualHosts);
  # A snippet may do so too.
  asksForClient = lib.any (it: text.matchesOf "client_ip|import " it != [ ]) texts;
  isRouted = lib.any (it: routes.leadTo it.names) sites;
in
{
  options.services.caddy = {
    virtualHosts = lib.mkOption { type = lib.types.attrsOf (lib.types.submodule host); };
    extraConfig = lib.mkOption { apply = old: if isRouted then byClient old else old; };
    globalConfig = lib.mkOption {
      apply =
        old:
        let
          line = "trusted_proxies static ${toString routes.proxies}\ntrusted_proxies_strict";
        in
        if !isRouted || !asksForClient || lib.hasInfix "trusted_proxies" (text.plain old) then
          old
        else if lib.hasInfix "servers {" (text.plain old) then
          lib.replaceStrings [ "servers {" ] [ "servers {\n${line}" ] old
        else
          "${old}\nservers {\n${line}\n}";
    };
  };

  config.fediversity.podRoles.facts = lib.mkIf cfg.enable {
    caddy = {
      inherit sites;
      servesWeb = true;
      ports = lib.mkIf (isRouted && !lib.any (it: it.needsHttps) sites) [ 80 ];
      configuration.extraConfig = texts;
      roots = texts;
      # The unit in Caddy's package asks for CAP_NET_ADMIN, but only to enlarge the buffers of UDP.
      inNativePod = text: { text = "\n[Service]\nAmbientCapabilities=\n" + text; };
    };
  };
}
