# impermanence binds state into a root that is wiped at boot. A pod's volume takes the place of each bind.
{
  config,
  lib,
  utils,
  ...
}:
let
  stores = lib.filter (it: it.enable or true) (lib.attrValues config.environment.persistence or { });
  all =
    field:
    lib.concatMap (it: it.${field}) (stores ++ lib.concatMap (it: lib.attrValues it.users) stores);
  unitOf = it: "persist-${utils.escapeSystemdPath "${it.persistentStoragePath}/${it.filePath}"}";
  # Its own script would make these on the machine's disk.
  owned = lib.filter (it: it.user != "root" && lib.hasPrefix "/var/" it.dirPath) (all "directories");
in
{
  fediversity.podRoles.facts = lib.mkIf (stores != [ ]) (
    lib.genAttrs
      (
        map unitOf (all "files")
        ++ [
          "activate-createPersistentStorageDirs"
          "activate-persist-files"
        ]
      )
      (_: {
        forMachine = "it binds files from the machine's disk, and a pod has volumes for that";
      })
  );
  systemd.tmpfiles.rules = lib.mkIf (config.fediversity.podRoles.method == "k8s") (
    map (it: "d ${builtins.toJSON it.dirPath} :${it.mode} :${it.user} :${it.group}") owned
  );
}
