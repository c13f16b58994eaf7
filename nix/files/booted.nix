# The fields about files in the document of a pod that boots NixOS: `SystemdPod` of `crates/pod-spec`.
{ config, lib }:
pod:
let
  inherit (config.services) userborn;
  stable = import ../stable-ids.nix { inherit config lib; };
  settingsOf = units: import ./unit-settings.nix { inherit config lib; } { inherit units; };
  settings = settingsOf pod.units;
  inherit (settingsOf (pod.units ++ pod.links.guests)) dynamicUsers;

  dynamic = lib.genAttrs (lib.filter (name: !stable.users ? ${name}) dynamicUsers) stable.ofName;
  hashed = ids: lib.filterAttrs (name: id: id == stable.ofName name) (dynamic // ids);
  isOnVolume =
    written:
    stable.users ? ${written.user}
    && lib.any (volume: lib.hasPrefix "${volume.path}/" "${written.path}/") pod.files.volumes;
in
{
  inherit (pod) files;
  ids = {
    users = hashed stable.users;
    groups = hashed stable.groups;
  };
  passwordFiles = if userborn.enable then userborn.passwordFilesLocation else "/etc";
  written = lib.optionals (pod.files.volumes != [ ]) (lib.filter isOnVolume settings.written);
}
