# agenix. A native pod decrypts its secrets with `age`.
{
  config,
  options,
  lib,
  podRolesModel,
  ...
}:
let
  inherit (podRolesModel.encrypted)
    inPod
    locate
    outputOf
    ownerName
    newIdentity
    hasNewIdentity
    ;
  identities = lib.unique (map toString config.age.identityPaths);
  present = inPod identities;

  # As in agenix, `ageBin` is shell code, and an identity that is missing is passed over.
  script = lib.concatLines (
    map (path: ''[[ ! -s ${locate path} ]] || set -- -i ${locate path} "$@"'') present
    ++ [ ''${config.age.ageBin} --decrypt "$@"'' ]
  );
  entry = secret: {
    inherit (secret) path mode;
    owner = ownerName secret.owner;
    group = ownerName secret.group;
    content = outputOf present script [ "${secret.file}" ];
    restart = false;
    units = [ ];
  };
in
{
  config = {
    ${if options ? age then "age" else null}.identityPaths = lib.mkIf hasNewIdentity [ newIdentity ];

    fediversity.podRoles.decrypters = lib.mkIf (config.age.secrets or { } != { }) {
      agenix = {
        option = "age";
        identities = lib.sortOn (path: if lib.hasInfix "rsa" path then 1 else 0) identities;
        secrets = map entry (lib.attrValues config.age.secrets);
        steps = "agenix(NewGeneration|Install|Chown|-install-secrets|-chown)?";
        installers = [ "agenix-install-secrets.service" ];
      };
    };
  };
}
