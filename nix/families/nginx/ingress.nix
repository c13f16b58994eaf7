# nginx behind a proxy of the cluster that ends TLS.
#
# Modules and operators write `$scheme` and `$https` into their settings, and nginx lets nothing set
# those. So such a virtual host keeps TLS, at a loopback address and with a throwaway key, and a small
# server at port 80 passes each request on to it. It orders no certificate, and redirects nobody.
{
  config,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel) routes text;
  inherit (podRolesModel.origins) changed given;
  cfg = config.services.nginx;

  inner = "127.0.0.3";
  key = "/run/nginx/loopback";
  clientFrom =
    ranges:
    lib.concatMapStrings (it: "set_real_ip_from ${it}; ") ranges + "real_ip_header X-Forwarded-For;";
  mentions = pattern: lib.any (it: text.matchesOf pattern it != [ ]);

  # What is not for everyone, such as a host at the address of a VPN, must get no Ingress.
  isPublic =
    line:
    text.matches "0[.]0[.]0[.]0|[*]|[[]::0?[]]" line.addr
    && lib.elem (line.port or null) [
      null
      80
      443
    ]
    && !line.proxyProtocol or false;

  host =
    {
      name,
      config,
      options,
      ...
    }:
    let
      lines =
        lib.findFirst (it: it != [ ])
          [ ]
          [
            (given options.listen)
            cfg.defaultListen
            (map (addr: { inherit addr; }) config.listenAddresses)
            (map (addr: { inherit addr; }) cfg.defaultListenAddresses)
          ];
      ownText = given options.extraConfig;
      inherit (config.inCluster) isHandedOver names;
      ifHandedOver = new: changed (old: if isHandedOver then new else old);
      texts = [ ownText ] ++ lib.catAttrs "extraConfig" (lib.attrValues config.locations);
      limitsIn = it: map lib.head (text.matchesOf "client_max_body_size +([0-9]+[kKmMgG]?)" it);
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
        onlySSL = ifHandedOver true;
        quic = ifHandedOver false;
        kTLS = ifHandedOver false;
        sslCertificate = ifHandedOver "${key}.crt";
        sslCertificateKey = ifHandedOver "${key}.key";
        sslTrustedCertificate = ifHandedOver null;
        listen = ifHandedOver [
          {
            addr = inner;
            port = 443;
            ssl = true;
          }
        ];
        extraConfig = changed (
          old:
          if isHandedOver then
            lib.concatLines [
              (lib.concatStrings (lib.filter lib.isString (builtins.split "real_ip_header[^;]*;" old)))
              (lib.substring 0 0 old + clientFrom [ "127.0.0.0/8" ])
            ]
          else if
            routes.leadTo names
            && !mentions "real_ip_header" [
              old
              cfg.commonHttpConfig
            ]
          then
            "${old}\n${clientFrom routes.proxies}"
          else
            old
        );
      };
      config.inCluster = rec {
        names = lib.concatMap (it: lib.remove "" (lib.splitString " " it)) (
          [ (lib.defaultTo name config.serverName) ] ++ config.serverAliases
        );
        hasTls = given options.forceSSL || given options.addSSL || given options.onlySSL;
        isRoutable = lib.all isPublic lines && !config.rejectSSL && !mentions "ssl_verify_client" texts;
        isHandedOver = routes.endTlsOf names && hasTls && isRoutable;
        needsHttps = !isHandedOver && (given options.forceSSL || given options.onlySSL);
        uploadLimits = [ cfg.clientMaxBodySize ] ++ lib.concatMap limitsIn texts;
      };
    };

  sites = lib.catAttrs "inCluster" (lib.attrValues cfg.virtualHosts);
  # The sites that only `httpConfig` or the like defines.
  rest = {
    names = [ ];
    hasTls = false;
    isRoutable = false;
    isHandedOver = false;
    needsHttps = false;
    uploadLimits = [ cfg.clientMaxBodySize ];
  };
  handedOver = lib.filter (it: it.isHandedOver) sites;
  # The inner server adds these, and the outer one must not inherit them too.
  hasCommonHeaders = mentions "add_header" [ cfg.commonHttpConfig ];

  # Another service may still need a certificate for one of these names.
  webroots = lib.remove null (lib.catAttrs "webroot" (lib.attrValues config.security.acme.certs));
  challenges = root: "location ^~ /.well-known/acme-challenge/ { root ${root}; }";

  front = ''
    upstream pod_roles_tls { server ${inner}:443; keepalive 32; }
    map $http_upgrade $pod_roles_connection { default upgrade; "" ""; }
    server {
      listen 0.0.0.0:80;
      ${lib.optionalString config.networking.enableIPv6 "listen [::0]:80;"}
      server_name ${toString (lib.concatMap (it: it.names) handedOver)};
      ${clientFrom routes.proxies}
      ${lib.optionalString hasCommonHeaders ''add_header X-Unsent "";''}
      access_log off;
      client_max_body_size 0;
      ${lib.concatMapStrings challenges (lib.take 1 webroots)}
      location / {
        proxy_pass https://pod_roles_tls;
        proxy_ssl_protocols TLSv1.2 TLSv1.3;
        proxy_http_version 1.1;
        proxy_set_header Host $host;
        proxy_set_header X-Forwarded-For $remote_addr;
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection $pod_roles_connection;
        proxy_redirect off;
        proxy_buffering off;
        proxy_request_buffering off;
        proxy_buffer_size 64k;
        proxy_buffers 4 64k;
        proxy_busy_buffers_size 64k;
        proxy_read_timeout 1d;
        proxy_send_timeout 1d;
      }
    }
  '';
in
{
  options.services.nginx.virtualHosts = lib.mkOption {
    type = lib.types.attrsOf (lib.types.submodule host);
  };

  config = lib.mkIf cfg.enable {
    fediversity.podRoles.facts.nginx.sites = sites ++ [ rest ];
    services.nginx = {
      appendHttpConfig = lib.mkIf (handedOver != [ ]) front;
      preStart = lib.mkIf (handedOver != [ ]) ''
        ${pkgs.openssl}/bin/openssl req -config /dev/null -x509 -newkey rsa:2048 -nodes -days 36500 \
          -subj /CN=localhost -keyout ${key}.key -out ${key}.crt 2>/dev/null
      '';
      # The linter takes the outer server's lack of those headers for a mistake.
      validateConfigFile = lib.mkIf (handedOver != [ ] && hasCommonHeaders) (lib.mkDefault false);
    };
  };
}
