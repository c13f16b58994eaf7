# What the image of a pod is made of, so that `pod-roles diff` can say why it changed. The result is
# a function of a pod of `./pods.nix`, and gives the texts of each part: see `src/plan/inventory.rs`.
{ config, lib }:
let
  inherit (config) systemd;
  plain = value: builtins.unsafeDiscardStringContext (toString value);

  scriptsOf =
    unit:
    lib.filterAttrs (_: text: text != "") (
      lib.genAttrs [ "preStart" "script" "postStart" "reload" "preStop" "postStop" ] (
        key: plain systemd.services.${lib.removeSuffix ".service" unit}.${key} or ""
      )
    );
  ofUnit = unit: { text, ... }: scriptsOf unit // { unit = plain text; };
  isOwn =
    unit: definition:
    definition.enable
    && !config.fediversity.podRoles.systemdServices.${lib.removeSuffix ".service" unit}.platform
    or false;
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
    service =
      { service, ... }:
      let
        unit = "${service}.service";
        inherit (config.system.services.${service}) configData;
      in
      {
        ${unit} = ofUnit unit systemd.units.${unit};
      }
      // files (map (entry: file entry.path entry.source) (lib.attrValues configData));
  };
in
pod: ofKind.${pod.kind} pod
