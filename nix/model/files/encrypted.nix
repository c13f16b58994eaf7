# The secrets that tools such as sops-nix decrypt on a machine. Their families state them as
# `fediversity.podRoles.decrypters`.
#
# Their own installers mount a file system and change owners, which a native pod cannot. So such a
# pod runs the program that decrypts, and writes what it prints.
{
  config,
  lib,
  pkgs,
  text,
  names,
  ...
}:
let
  inherit (config.fediversity) k8s;
  tools = config.fediversity.podRoles.decrypters;
  all = field: lib.concatMap (tool: tool.${field}) (lib.attrValues tools);

  newIdentity = "/run/keys/age.txt";
  lasting = [ names.STATE ] ++ lib.catAttrs "path" (lib.attrValues k8s.volumes);
  keyOf = path: { inherit (k8s.secretFiles.${path}) secret key; };
in
{
  inherit tools;
  identities = all "identities";
  secrets = all "secrets";
  installers = all "installers";

  # Whether a unit or an activation script belongs to such a tool. `pod-init` does its job.
  isStep = name: lib.any (tool: text.matches tool.steps name) (lib.attrValues tools);

  # The rest is for the families.

  # Those of the identities that a pod has.
  inPod = lib.filter (path: k8s.secretFiles ? ${path} || text.isIn lasting path);

  # Where the container that decrypts finds an identity, as a word of a shell.
  locate =
    path:
    lib.escapeShellArg (
      if k8s.secretFiles ? ${path} then
        "${names.SECRET_KEYS}/${(keyOf path).secret}/${(keyOf path).key}"
      else
        path
    );

  # The content of a secret that a script prints.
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

  # A secret file at this path is an identity that only the pods have. The machine keeps its own.
  inherit newIdentity;
  hasNewIdentity = config.fediversity.podRoles.method == "k8s" && k8s.secretFiles ? ${newIdentity};
}
