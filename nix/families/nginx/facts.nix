import ../family.nix "nginx" (
  {
    cfg,
    lib,
    scales,
    addresses,
    ...
  }:
  let
    hosts = lib.attrValues cfg.virtualHosts;
    hasTls = host: host.onlySSL || host.addSSL || host.forceSSL;
    addressesOf =
      host:
      let
        usualPorts =
          lib.optional (!host.onlySSL) cfg.defaultHTTPListenPort
          ++ lib.optional (hasTls host || host.rejectSSL) cfg.defaultSSLListenPort;
        lines =
          lib.findFirst (lines: lines != [ ])
            [ ]
            [
              host.listen
              cfg.defaultListen
              (map (addr: { inherit addr; }) host.listenAddresses)
              (map (addr: { inherit addr; }) cfg.defaultListenAddresses)
            ];
      in
      lib.concatMap (addresses usualPorts) lines;

  in
  {
    nginx = scales // {
      servesWeb = true;
      # At SIGQUIT it finishes the requests that it has begun.
      nativeSettings = [
        "KillSignal=SIGQUIT"
        "KillMode=mixed"
        "TimeoutStopSec=10"
      ];
      configuration = {
        upstream = lib.concatMap (upstream: lib.attrNames upstream.servers) (lib.attrValues cfg.upstreams);
        locations = map (location: {
          inherit (location)
            proxyPass
            alias
            root
            extraConfig
            ;
        }) (lib.concatMap (host: lib.attrValues host.locations) hosts);
        virtualHosts = map (
          host:
          {
            inherit (host) root basicAuthFile;
            listen = addressesOf host;
          }
          // lib.optionalAttrs (hasTls host && !host.enableACME && host.useACMEHost == null) {
            inherit (host) sslCertificate sslCertificateKey;
          }
        ) hosts;
      };
      addressOptions.nginx = {
        inherit (cfg) defaultListen defaultListenAddresses;
        virtualHosts = lib.mapAttrs (_: host: { inherit (host) listen listenAddresses; }) cfg.virtualHosts;
      };
    };
  }
)
