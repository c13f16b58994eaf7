# The image of each role that runs a modular service. Its sidecars run from that image too.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) podRoles;

  names = import ../../nix/names.nix;
  refuse = import ../../nix/refuse.nix;

  # The rule `unknown-service` reports the other roles that name a service.
  roles = lib.filterAttrs (
    _: pod: pod.kind == "service" && config.system.services ? ${pod.service}
  ) config.system.build.podRoles.pods;
  processOf =
    role:
    import ./service-process.nix {
      inherit config lib;
      name = role.service;
      secrets = lib.attrNames role.secrets;
    };

  user = names.SERVICE_ID;
  id = toString user;
  file = path: text: { inherit path text; };
  link = path: target: {
    inherit path;
    symlink = "${target}";
  };
  writable = path: {
    inherit path;
    directory = true;
    uid = user;
    gid = user;
  };

  caBundle =
    config.environment.etc."ssl/certs/ca-certificates.crt".source or config.security.pki.caBundle;
  common = [
    (file "/etc/passwd" ''
      root:x:0:0::/:
      service:x:${id}:${id}::/var/lib:
    '')
    (file "/etc/group" ''
      root:x:0:
      service:x:${id}:
    '')
    (link "/etc/ssl/certs/ca-bundle.crt" caBundle)
    (link "/etc/ssl/certs/ca-certificates.crt" caBundle)
  ]
  ++ map writable [
    "/run"
    "/var/cache"
    "/var/lib"
    "/var/log"
  ];

  configFile =
    entry:
    # This source only repeats the text.
    if lib.hasPrefix "service-configdata-" (entry.source.name or "") && entry.text != null then
      file entry.path entry.text
    else
      link entry.path entry.source;

  image =
    name: role:
    let
      service = config.system.services.${role.service};
      process = processOf role;
      companion = podRoles.services.${role.service}.companion or null;
      environment = {
        SSL_CERT_FILE = "/etc/ssl/certs/ca-certificates.crt";
      }
      // process.environment
      // {
        ${names.POD_VARIABLE} = name;
      };
    in
    import ../../nix/pod-image.nix { inherit config pkgs; } {
      name = role.objectName;
      shared = [ service.process.argv ];
      contents =
        common
        ++ process.credentials
        ++ map configFile (lib.filter (entry: entry.enable) (lib.attrValues service.configData))
        ++ [
          (import ../../nix/document.nix {
            inherit config;
            pod = role;
            body = { inherit (process) argv directories workingDirectory; };
          })
        ]
        ++ lib.optional (role.companion && companion != null) (link names.COMPANION companion);
      imageConfig = {
        Entrypoint = [
          names.POD_INIT
          "supervise"
        ];
        Env = lib.mapAttrsToList (variable: value: "${variable}=${value}") environment;
        User = "${id}:${id}";
      };
    };

  problems =
    name: role:
    let
      inherit (processOf role) refused;
      variables = lib.attrNames (podRoles.services.${role.service}.environment or { });
      isBadName = name: name == "" || lib.hasInfix "=" name;
    in
    [
      (refuse (refused != [ ]) {
        code = "unsupported-setting";
        subject = name;
        message = "the image of the role `${name}` has no systemd, and cannot honour these options of `system.services.${role.service}`: ${lib.concatStringsSep ", " refused}.";
        help = "leave them out when `fediversity.podRoles.method` is \"k8s\", or set `fediversity.k8s.pods.${name}.runtime = \"native\";`";
        option = [
          "system"
          "services"
          role.service
        ];
      })
    ]
    ++ map (
      variable:
      refuse (isBadName variable) {
        code = "invalid-value";
        subject = variable;
        message = "the variable `${variable}` of the role `${name}` has an empty name, or one with `=`";
        help = "rename it";
        option = [
          "fediversity"
          "podRoles"
          "services"
          role.service
          "environment"
          variable
        ];
      }
    ) variables;
in
{
  options.fediversity.k8s.serviceImages = lib.mkOption {
    type = lib.types.lazyAttrsOf lib.types.raw;
    internal = true;
    description = "The image of each role that runs a modular service.";
  };

  config = {
    fediversity.k8s.serviceImages = lib.mapAttrs image roles;
    assertions = lib.concatLists (lib.mapAttrsToList problems roles);
  };
}
