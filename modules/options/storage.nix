# What comes into the pods from the cluster: volumes, and the keys of Secrets.
{ lib, ... }:
let
  inherit (lib) types;
  inherit (import ./helpers.nix lib)
    entries
    flag
    optional
    required
    text
    withDefault
    ;
  podNames = types.listOf types.nonEmptyStr;
  twoPods = [
    "main"
    "worker"
  ];

  volume = config: {
    path = required types.nonEmptyStr "/var/lib/paperless" "Where the pods mount the volume.";
    pods =
      withDefault podNames [ "main" ] twoPods
        "The pods that mount it: `main`, or roles. Several pods or replicas make the claim ReadWriteMany, unless `oneHost` is set.";
    size = text "10Gi" "100Gi" "The size of the claim.";
    className =
      optional types.str "nfs"
        "The storage class of the claim. `null` is the default class of the cluster.";
    readWriteMany = flag "Makes the claim ReadWriteMany though one pod mounts it. A claim cannot change its mode, so set this if the pod may scale later.";
    oneHost = flag "Shares a ReadWriteOnce claim, by keeping all pods of such volumes on one host.";
    existingClaim = optional types.nonEmptyStr "media" "A claim to mount in place of a new one.";
    subPath =
      optional types.nonEmptyStr "uploads"
        "The directory of the claim that appears at `path`. `null` is the whole claim. With a directory, the pods can lock the claim and move data into it."
      // {
        default = if config.existingClaim == null then "data" else null;
        defaultText = lib.literalExpression ''if existingClaim == null then "data" else null'';
      };
  };

  secretFile = {
    secret = required types.nonEmptyStr "db" "The name of a Secret in the node's namespace.";
    key = required types.nonEmptyStr "password" "The key of that Secret whose value the file holds.";
    owner = text "root" "paperless" "The user who owns the file.";
    group = optional types.nonEmptyStr "keys" "The group of the file. `null` is the owner's group.";
    mode = withDefault (types.strMatching "0?[0-7]{3}") "0400" "0440" "The mode of the file, in octal.";
    pods =
      optional podNames twoPods
        "The pods that get the file. `null` means those whose units name its path.";
    restart = flag "Whether the units restart when the value changes. Replicas restart one at a time.";
  };
in
{
  options.fediversity.k8s = {
    storage = {
      size = text "10Gi" "200Gi" "The size of the main pod's volume at `/var/lib`.";
      className =
        optional types.str "fast"
          "The storage class of that volume. `null` is the default class of the cluster.";
    };
    volumes =
      withDefault (types.attrsOf (types.submodule ({ config, ... }: { options = volume config; }))) { }
        {
          data.path = "/srv";
        }
        "Further volumes, by name. Each is the claim `<node>-<name>`, which no apply or prune deletes.";
    secretFiles = entries secretFile {
      "/run/secrets/db" = {
        secret = "db";
        key = "password";
      };
    } "Keys of Kubernetes Secrets as files, by the path at which a module expects them.";
  };
}
