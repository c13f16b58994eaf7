# The secrets of agenix. `./encrypted.nix` gives the arguments.
{
  config,
  lib,
  paths,
  isInPod,
  locate,
  outputOf,
  ownerName,
  ...
}:
let
  identities = paths config.age.identityPaths;
  present = lib.filter isInPod identities;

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
  inherit identities;
  secrets = map entry (lib.attrValues config.age.secrets);
}
