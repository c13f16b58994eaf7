# What the cluster brings into a pod: its volumes and its secret files.
{
  config,
  lib,
  names,
  pods,
  readers,
  encrypted,
  volumesOf,
  ...
}:
let
  inherit (config.fediversity) k8s;
  podsWhere = test: lib.attrNames (lib.filterAttrs (_: test) pods);
  podsOf = found: podsWhere (pod: readers.isIn pod found);

  # If no unit names a secret file, it goes to the pods of its owner's units, and failing that to the
  # main pod. Each boot of NixOS decrypts, so each pod that boots gets an identity.
  podsOfSecretFile = lib.mapAttrs (
    path: file:
    if file.pods != null then
      file.pods
    else if lib.elem path encrypted.identities then
      podsWhere (pod: pod.kind == "systemd") ++ podsOf (readers.naming path)
    else
      lib.findFirst (found: found != [ ]) [ names.MAIN ] (
        map podsOf [
          (readers.naming path)
          (readers.runningAs file.owner)
        ]
      )
  ) k8s.secretFiles;

  # In a pod that boots NixOS, the tools do their own work.
  encryptedOf =
    pod:
    lib.partition (
      secret:
      let
        found = readers.ofSecret secret ++ map (name: { inherit name; }) secret.units;
      in
      readers.isIn pod found || readers.isUnclaimedFor pod (podsOf found) && !readers.areOnMachine found
    ) (lib.optionals (pod.kind == "native") encrypted.secrets);

  entry =
    pod: secret:
    let
      reading = readers.inPod pod (readers.ofSecret secret);
      # A modular service restarts as a whole, and its companion never does.
      restarted =
        lib.filter (unit: !lib.hasSuffix "@" unit && unit != "${toString pod.service}-companion")
          (
            if reading == [ ] || secret.content ? openBao && pod.service != null then
              lib.catAttrs "name" pod.members
            else
              reading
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
{
  # The entries of `secretFiles` that the pod of this name gets.
  secretFilesOf =
    pod: lib.filterAttrs (path: _: lib.elem pod podsOfSecretFile.${path}) k8s.secretFiles;

  # The paths of the encrypted secrets that only other pods get.
  withheldFrom = pod: lib.catAttrs "path" (encryptedOf pod).wrong;

  # `Files` of `runtime/pod-spec`.
  of = pod: rec {
    state = pod.hasState || lib.any (volume: volume.onMainClaim) volumes;
    volumes = volumesOf pod;
    secrets = map (entry pod) (
      lib.mapAttrsToList ofKey pod.secretFiles
      ++ lib.optionals (pod.kind == "native") (lib.mapAttrsToList ofOpenBao pod.secrets)
      ++ (encryptedOf pod).right
    );
  };
}
