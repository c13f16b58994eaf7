# What the cluster brings into a pod: `Files` of `crates/pod-spec`. The result is a function, which
# takes a pod of `../pods.nix`.
{
  config,
  lib,
  pkgs,
  # The entries of `../pods.nix`. Only their `kind` and `units` are read.
  pods,
}:
let
  names = import ../names.nix;
  readers = import ./readers.nix { inherit config lib; };
  volumesOf = import ./volumes.nix {
    inherit config lib;
    inherit (config.system.build.podRoles) lasting;
  };

  encrypted = lib.concatMap (tool: tool.secrets) (
    import ./encrypted.nix { inherit config lib pkgs; }
  );
  # A path may stand only in a file that evaluation cannot read, and then any pod may need it.
  isFor =
    pod: secret:
    let
      isReadIn = it: readers.of secret it != [ ] || lib.intersectLists secret.units it.units != [ ];
    in
    isReadIn pod || !lib.any isReadIn (lib.attrValues pods);

  entry =
    pod: secret:
    let
      reading = readers.of secret pod;
      restarted = lib.filter (unit: !lib.hasSuffix "@" unit) (
        if reading == [ ] then readers.unitsOf pod else reading
      );
    in
    {
      inherit (secret)
        path
        owner
        group
        content
        ;
      # A mode that is not octal is refused, and must not fail the evaluation before that.
      mode =
        if builtins.match "[0-7]+" secret.mode == null then 0 else (fromTOML "it = 0o${secret.mode}").it;
      restartUnits = lib.optionals secret.restart (map (unit: "${unit}.service") restarted);
    };

  ofKey = path: file: {
    inherit path;
    inherit (file) owner mode restart;
    group = lib.defaultTo (config.users.users.${file.owner}.group or file.owner) file.group;
    content.key = { inherit (file) secret key; };
  };

  # They are the role's, so each of its units can read them.
  ofOpenBao = name: secret: {
    path = "${names.SECRETS}/${name}";
    owner = "root";
    group = "root";
    mode = "0444";
    inherit (secret) restart;
    content.openBao = name;
  };
in
pod: rec {
  state = pod.hasState || lib.any (volume: volume.onMainClaim) volumes;
  volumes = volumesOf pod;
  # In a pod that boots NixOS, sops-nix and agenix do their own work.
  secrets = map (entry pod) (
    lib.mapAttrsToList ofKey pod.secretFiles
    ++ lib.optionals (pod.kind == "native") (
      lib.mapAttrsToList ofOpenBao pod.secrets ++ lib.filter (isFor pod) encrypted
    )
  );
}
