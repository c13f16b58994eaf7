# The fields about files in the document of a pod that boots NixOS: `SystemdPod` of `runtime/pod-spec`.
{
  config,
  lib,
  text,
  accounts,
  encrypted,
  ...
}:
pod:
let
  inherit (config.services) userborn;

  # systemd makes up these users. One with a specifier in its name is left to systemd.
  dynamicUsers = lib.filter (
    name: text.matches "[[:alpha:]_][[:alnum:]_-]*" name && !accounts.uids ? ${name}
  ) (lib.catAttrs "user" (lib.filter (unit: unit.isDynamic) (pod.members ++ pod.links.guests)));
  hashed =
    ids:
    lib.filterAttrs (name: id: id == accounts.ofName name) (
      lib.genAttrs dynamicUsers accounts.ofName // ids
    );

  # The directories on a volume that a unit needs and systemd does not make.
  writtenBy =
    unit:
    let
      needed =
        lib.catAttrs "path" (lib.filter (it: !it.isOptional) unit.writable)
        ++ lib.takeEnd 1 unit.settings.WorkingDirectory or [ ];
    in
    lib.optionals (!unit.isDynamic && accounts.uids ? ${unit.user}) (
      map (path: {
        inherit path;
        inherit (unit) user;
      }) (lib.filter (text.isIn (lib.catAttrs "path" pod.files.volumes)) needed)
    );
in
{
  inherit (pod) files;
  ids = {
    users = hashed accounts.uids;
    groups = hashed accounts.gids;
  };
  passwordFiles = if userborn.enable then userborn.passwordFilesLocation else "/etc";
  secretInstallers = encrypted.installers;
  written = lib.concatMap writtenBy pod.members;
}
