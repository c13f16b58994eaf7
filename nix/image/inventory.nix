# What the image of a pod is made of, so that `pod-roles diff` can say why it changed. The result is
# a function of a pod of `../model/pods.nix`, and gives the texts of each part: see `src/plan/inventory.rs`.
{
  config,
  lib,
  text,
  syntax,
  services,
  ...
}:
let
  inherit (config) systemd;
  inherit (text) plain;

  scriptsOf =
    unit:
    lib.filterAttrs (_: script: script != "") (
      lib.genAttrs syntax.scriptOptions (
        key: plain systemd.services.${lib.removeSuffix ".service" unit}.${key} or ""
      )
    );
  ofUnit = unit: file: scriptsOf unit // { unit = plain file.text; };
  isOwn =
    unit: definition:
    definition.enable && !services.${lib.removeSuffix ".service" unit}.platform or false;
  files = entries: lib.listToAttrs (lib.filter (it: !lib.hasPrefix "/etc/static/" it.name) entries);
  file = path: content: lib.nameValuePair path { content = plain content; };

  ofKind = {
    systemd =
      _:
      lib.mapAttrs ofUnit (lib.filterAttrs isOwn systemd.units)
      // files (
        map (entry: file "/etc/${entry.target}" entry.source) (
          lib.filter (entry: entry.enable && entry.target != "systemd/system") (
            lib.attrValues config.environment.etc
          )
        )
      )
      // {
        "environment.systemPackages".content = plain config.environment.systemPackages;
      };
    native =
      { native, ... }:
      lib.mapAttrs ofUnit native.document.units
      // files (map (it: file it.path (it.text or it.symlink or it.copy or "")) native.contents)
      // {
        "systemd.tmpfiles".content = plain native.document.tmpfiles;
      };
  };
in
pod: ofKind.${pod.kind} pod
