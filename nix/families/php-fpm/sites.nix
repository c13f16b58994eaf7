# The files that web servers ask a pool of PHP-FPM to run.
#
# A pool's own configuration names no script. The web server sends the path of one with each request,
# as in `root /var/www/shop`, so the pool needs that path wherever it runs.
{
  config,
  lib,
  text,
  ...
}:
name:
let
  inherit (config) services;
  inherit (text) plain matchesOf;
  listen = plain services.phpfpm.pools.${name}.settings.listen;

  lines = lib.concatMapStringsSep "\n" toString;
  directive = key: value: lib.optionalString (value != null) "${key} ${value};";
  hostsOf = server: lib.optionals server.enable (lib.attrValues server.virtualHosts);

  # Each site is the text of a virtual host, as far as it may name the pool or a directory.
  sitesOf =
    server: ofHost: ofLocation:
    let
      location =
        it:
        ofLocation it
        ++ [
          (directive "alias" it.alias)
          it.extraConfig
        ];
      site =
        host:
        [
          (ofHost host)
          host.extraConfig
        ]
        ++ lib.concatMap location (lib.attrValues host.locations);
    in
    map (host: lines (site host)) (hostsOf server);
  root = it: directive "root" it.root;
  nginx = sitesOf services.nginx root (location: [
    (root location)
    (lib.mapAttrsToList (key: directive "fastcgi_param ${key}") location.fastcgiParams)
  ]);
  httpd = sitesOf services.httpd (host: directive "DocumentRoot" host.documentRoot) (_: [ ]);
  caddy = lib.catAttrs "extraConfig" (hostsOf services.caddy);
  freeTexts =
    lib.optionals services.nginx.enable (
      lib.attrVals [ "config" "httpConfig" "appendHttpConfig" ] services.nginx
    )
    ++ lib.optional services.caddy.enable services.caddy.extraConfig
    ++ lib.optional services.httpd.enable services.httpd.extraConfig;

  upstreams = lib.attrNames (
    lib.filterAttrs (
      _: upstream: lib.any (lib.hasSuffix listen) (lib.attrNames upstream.servers)
    ) services.nginx.upstreams
  );
  callsPool =
    site:
    matchesOf (lib.escapeRegex listen) site != [ ]
    || lib.any (it: matchesOf "fastcgi_pass +${lib.escapeRegex it} *;" site != [ ]) upstreams;

  # A path counts up to the directory that holds its first variable.
  pathsIn =
    site:
    map (match: lib.substring 0 0 site + lib.removeSuffix "/" (lib.last match)) (
      matchesOf "(^|[[:space:];{])(root( +\\*)?|alias|Alias +[^[:space:]]+|DocumentRoot|SCRIPT_FILENAME|DOCUMENT_ROOT)[ \t]+[\"']?(/[^[:space:];\"'$*{}]+)" site
    );
in
lib.unique (lib.concatMap pathsIn (lib.filter callsPool (nginx ++ caddy ++ httpd ++ freeTexts)))
