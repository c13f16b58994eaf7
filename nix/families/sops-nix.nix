# sops-nix. A native pod decrypts its secrets with `sops`, and fills in its templates.
{
  config,
  options,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (config) sops;
  inherit (podRolesModel.encrypted)
    inPod
    locate
    outputOf
    ownerName
    newIdentity
    hasNewIdentity
    ;
  paths = list: map toString (lib.remove null list);
  keyFiles = inPod (paths [ sops.age.keyFile ]);
  sshKeys = inPod (paths sops.age.sshKeyPaths);

  # With OpenSSH on, sops-nix names GnuPG by default. No image should hold it for that.
  environment = {
    HOME = "/var/empty";
    PATH = lib.makeBinPath sops.age.plugins;
  }
  // (
    if sops.gnupg.home == null then
      removeAttrs sops.environment [ "SOPS_GPG_EXEC" ]
    else
      sops.environment // { GNUPGHOME = sops.gnupg.home; }
  );
  script = lib.concatLines (
    lib.mapAttrsToList (name: value: "export ${name}=${lib.escapeShellArg "${value}"}") environment
    ++ map (path: ''SOPS_AGE_KEY+=$(<${locate path})$'\n' '') keyFiles
    ++ map (
      path: ''SOPS_AGE_KEY+=$(${pkgs.ssh-to-age}/bin/ssh-to-age -private-key -i ${locate path})$'\n' ''
    ) sshKeys
    ++ [
      "export SOPS_AGE_KEY"
      ''exec ${pkgs.sops}/bin/sops --decrypt "$@"''
    ]
  );

  # A key such as `db/password` leads through the levels of the document.
  extract =
    secret:
    lib.optional (
      secret.key != ""
      && lib.elem secret.format [
        "yaml"
        "json"
      ]
    ) "--extract=${lib.concatMapStrings (key: ''["${key}"]'') (lib.splitString "/" secret.key)}";
  decrypted =
    secret:
    outputOf (keyFiles ++ sshKeys) script (
      [
        "--input-type=${secret.format}"
        "--output-type=${secret.format}"
      ]
      ++ extract secret
      ++ [ "${secret.sopsFile}" ]
    );

  rendered =
    template:
    let
      # A template that is given as a file may hold any placeholder.
      isUsed =
        name: _:
        template.content == ""
        || lib.hasInfix sops.placeholder.${name} (builtins.unsafeDiscardStringContext template.content);
    in
    {
      template = {
        file = "${template.file}";
        placeholders = lib.mapAttrs' (
          name: secret: lib.nameValuePair sops.placeholder.${name} (decrypted secret)
        ) (lib.filterAttrs isUsed sops.secrets);
      };
    };

  entry = contentOf: secret: {
    inherit (secret) path mode;
    owner = ownerName (lib.defaultTo (secret.uid or 0) secret.owner);
    group = ownerName (lib.defaultTo (secret.gid or 0) secret.group);
    content = contentOf secret;
    # The ciphertext is part of the image, so a new value comes with a new pod.
    restart = false;
    units = map (lib.removeSuffix ".service") (secret.restartUnits ++ secret.reloadUnits);
  };

  onlyRsaIdentity =
    let
      given = lib.filter (path: config.fediversity.k8s.secretFiles ? ${toString path});
    in
    import ../refuse.nix
      (given sops.gnupg.sshKeyPaths != [ ] && given ([ sops.age.keyFile ] ++ sops.age.sshKeyPaths) == [ ])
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
  config = {
    ${if options ? sops then "sops" else null}.age.keyFile = lib.mkIf hasNewIdentity (
      lib.mkDefault newIdentity
    );

    fediversity.podRoles.decrypters = lib.mkIf (config.sops.secrets or { } != { }) {
      sops-nix = {
        option = "sops";
        # sops-nix converts only an Ed25519 key of SSH to an identity of age.
        identities = lib.sortOn (path: if lib.hasInfix "rsa" path then 1 else 0) (
          paths (
            [
              sops.age.keyFile
              sops.gnupg.home
            ]
            ++ sops.age.sshKeyPaths
            ++ sops.gnupg.sshKeyPaths
          )
        );
        secrets =
          map (entry decrypted) (lib.attrValues sops.secrets)
          ++ map (entry rendered) (lib.attrValues sops.templates);
        steps = "setupSecrets(ForUsers)?|generate-age-key|sops-install-secrets.*";
        installers = [ "sops-install-secrets.service" ];
        nativeRefusals = [ onlyRsaIdentity ];
      };
    };
  };
}
