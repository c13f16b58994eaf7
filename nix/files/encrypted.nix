# The secrets of sops-nix and agenix, for native pods. Their own installers mount a file system and
# change owners, which such a pod cannot, so it runs `sops` and `age` and places what they print.
#
# The result has an entry for each tool that the node uses, with the paths of its `identities` and
# its `secrets`.
{
  config,
  lib,
  pkgs,
}:
let
  inherit (config.fediversity) k8s;
  names = import ../names.nix;

  isLasting =
    path:
    lib.any (directory: lib.hasPrefix "${directory}/" path) (
      [ names.STATE ] ++ lib.catAttrs "path" (lib.attrValues k8s.volumes)
    );
  isInPod = path: k8s.secretFiles ? ${path} || isLasting path;
  keyOf = path: { inherit (k8s.secretFiles.${path}) secret key; };
  # Where the container that decrypts finds an identity.
  locate =
    path:
    lib.escapeShellArg (
      if k8s.secretFiles ? ${path} then
        "${names.SECRET_KEYS}/${(keyOf path).secret}/${(keyOf path).key}"
      else
        path
    );

  outputOf = identities: script: arguments: {
    output = {
      argv = [
        pkgs.runtimeShell
        "-c"
        script
        "decrypt"
      ]
      ++ arguments;
      keys = map keyOf (lib.filter (path: k8s.secretFiles ? ${path}) identities);
    };
  };
  ownerName = owner: if toString owner == "0" then "root" else toString owner;
  paths = list: map toString (lib.remove null list);

  tool =
    file:
    import file {
      inherit
        config
        lib
        pkgs
        paths
        isInPod
        locate
        outputOf
        ownerName
        ;
    };
in
lib.optional (config.sops.secrets or { } != { }) (tool ./sops.nix)
++ lib.optional (config.age.secrets or { } != { }) (tool ./agenix.nix)
