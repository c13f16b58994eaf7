# Refuses the secrets that a pod could not write.
{
  config,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s;
  inherit (podRolesModel) pods encrypted;
  inherit (lib.strings) escapeNixString;
  refuse = import ../../nix/refuse.nix;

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
    in
    refuse (file.pods != null && lib.elem path encrypted.identities && missing != [ ]) {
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
  decryptsNatively = lib.any (pod: pod.kind == "native" && !pod.isSelfContained) (
    lib.attrValues pods
  );
in
{
  assertions =
    lib.concatLists (lib.mapAttrsToList unknownAccounts k8s.secretFiles)
    ++ lib.mapAttrsToList withheldIdentity k8s.secretFiles
    ++ lib.optionals decryptsNatively (
      lib.concatMap (tool: tool.nativeRefusals) (lib.attrValues encrypted.tools)
      ++ map symbolicMode encrypted.secrets
    );
}
