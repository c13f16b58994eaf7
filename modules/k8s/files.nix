# Makes SSH host keys last, and refuses the secrets that a pod could not place.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (config.services) openssh;
  inherit (config.system.build.podRoles) pods;
  inherit (lib.strings) escapeNixString;
  names = import ../../nix/names.nix;
  refuse = import ../../nix/refuse.nix;

  # /etc is new in each container, so the keys go to the main volume. A role has none.
  hostKeys = "${names.STATE}/ssh-host-keys";
  isProvided =
    path:
    k8s.secretFiles ? ${path}
    || lib.any (directory: lib.hasPrefix "${directory}/" path) (
      [
        names.STATE
        "/run"
        builtins.storeDir
      ]
      ++ lib.catAttrs "path" (lib.attrValues k8s.volumes)
    )
    || config.environment.etc ? ${lib.removePrefix "/etc/" path};
  generatedKeys = lib.filter (path: !isProvided path) (map (key: toString key.path) openssh.hostKeys);
  links =
    lib.genAttrs
      (lib.concatMap (path: [
        path
        "${path}.pub"
      ]) generatedKeys)
      (path: {
        L.argument = "${hostKeys}/${baseNameOf path}";
      });

  tools = import ../../nix/files/encrypted.nix { inherit config lib pkgs; };
  hasNativePod = lib.any (pod: pod.kind == "native") (lib.attrValues pods);
  optionOf = path: field: [
    "fediversity"
    "k8s"
    "secretFiles"
    path
    field
  ];

  unknownAccounts =
    path: file:
    let
      unknown =
        field: kind: accounts: name:
        refuse
          (
            name != null
            && builtins.match "[0-9]+" name == null
            && !lib.any (it: it.name == name) (lib.attrValues accounts)
          )
          {
            code = "invalid-value";
            subject = path;
            message = "the ${field} of the secret file ${path} is `${name}`, and the node declares no such ${kind}";
            help = "name one of `users.${kind}s`. A unit with DynamicUser= reads a file of root through LoadCredential= or EnvironmentFile=";
            option = optionOf path field;
          };
    in
    [
      (unknown "owner" "user" config.users.users file.owner)
      (unknown "group" "group" config.users.groups file.group)
    ];

  withheldIdentity =
    path: file:
    let
      key = { inherit (file) secret key; };
      decrypts =
        pod:
        pod.kind == "systemd"
        || lib.any (it: lib.elem key (keysOf it.content)) (
          lib.optionals (pod.kind == "native") pod.files.secrets
        );
      keysOf =
        content:
        content.output.keys or [ ]
        ++ lib.concatMap keysOf (lib.attrValues content.template.placeholders or { });
      missing = lib.subtractLists file.pods (lib.attrNames (lib.filterAttrs (_: decrypts) pods));
      isIdentity = lib.any (tool: lib.elem path tool.identities) tools;
    in
    refuse (file.pods != null && isIdentity && missing != [ ]) {
      code = "invalid-value";
      subject = path;
      message = "the pod `${lib.head missing}` decrypts secrets with the identity ${path}, and is not among its pods";
      help = "remove `fediversity.k8s.secretFiles.${escapeNixString path}.pods`";
      option = optionOf path "pods";
    };

  symbolicMode =
    secret:
    refuse (builtins.match "[0-7]{1,4}" secret.mode == null) {
      code = "unsupported-setting";
      subject = secret.path;
      message = "the mode of the secret ${secret.path} is `${secret.mode}`, and a native pod reads only octal modes";
      help = "write it as a number, such as \"0440\"";
    };

  onlyRsaIdentity =
    let
      given = lib.filter (path: k8s.secretFiles ? ${toString path});
      inherit (config) sops;
    in
    refuse
      (
        config.sops.secrets or { } != { }
        && given sops.gnupg.sshKeyPaths != [ ]
        && given ([ sops.age.keyFile ] ++ sops.age.sshKeyPaths) == [ ]
      )
      {
        code = "unsupported-setting";
        subject = "sops.gnupg.sshKeyPaths";
        message = "a native pod cannot decrypt with an RSA key that sops-nix turns into a key of GnuPG";
        help = "encrypt to an age key and set `sops.age.keyFile`, or boot systemd with `fediversity.k8s.runtime = \"systemd\";`";
        option = [
          "sops"
          "gnupg"
          "sshKeyPaths"
        ];
      };
in
{
  systemd.tmpfiles.settings.pod-ssh-host-keys = lib.mkIf (
    openssh.generateHostKeys or openssh.enable && generatedKeys != [ ]
  ) (links // { ${hostKeys}.d.mode = "0755"; });

  assertions =
    lib.concatLists (lib.mapAttrsToList unknownAccounts k8s.secretFiles)
    ++ lib.mapAttrsToList withheldIdentity k8s.secretFiles
    ++ lib.optionals hasNativePod (
      [ onlyRsaIdentity ] ++ map symbolicMode (lib.concatMap (tool: tool.secrets) tools)
    );
}
