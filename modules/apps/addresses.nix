# Tells the addresses that mean something else in each pod.
{ lib }:
rec {
  # The host of a URL, of `host:port`, or of a bare name or IP address.
  hostOf =
    address:
    let
      parts = builtins.match "([a-z0-9+]+://)?([^/]*@)?([[]([^]]*)[]]|([^:/?]*))(:[0-9]+)?([/?].*)?" address;
    in
    if parts == null then
      address
    else
      lib.defaultTo (builtins.elemAt parts 4) (builtins.elemAt parts 3);

  # Whether the address is a Unix socket or on the loopback interface. The unspecified address
  # and an empty host connect there too.
  isLocal =
    address:
    builtins.match "(.*[.])?localhost([.]localdomain)?[.]?|ip6-(localhost|loopback)|(::ffff:)?127[.][0-9.]+|[0.]*|[0:]*:0*1?" (
      hostOf (lib.toLower address)
    ) != null;

  # The IP address at which a server must listen, if its clients know it by a local `host`.
  loopbackFor = host: if builtins.match "[0-9.]+|.*:.*" host != null then host else "127.0.0.1";

  authority = host: port: "${if lib.hasInfix ":" host then "[${host}]" else host}:${toString port}";
}
