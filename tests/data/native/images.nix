# Images that build without nixpkgs: each holds the document of a pod, and the sources that it names.
{ program }:
let
  lib = import <nixpkgs/lib>;
  onlySources =
    text:
    builtins.appendContext (builtins.unsafeDiscardStringContext text) (
      lib.filterAttrs (_: context: context ? path) (builtins.getContext text)
    );

  units = {
    shipped.environment.FROM = "node";
    shipped.serviceConfig.ExecReload = "${./systemd-1}/bin/systemctl is-active shipped";
    login = { };
    prepared.serviceConfig.User = "nobody";
    unshipped = { };
    owner.serviceConfig.ExecStart = "/bin/owner /etc/owned.conf";
    borrower.serviceConfig.ExecStart = "/bin/sh ${builtins.toFile "borrow" "cat /etc/owned.conf"}";
    caller.serviceConfig.ExecStart = builtins.toFile "call" "#!/bin/sh\necho \"$(journalctl -n 1)\"";
    neighbour.serviceConfig.ExecStart = "/bin/sh ${builtins.toFile "other" "cat /etc/owned.conf.d/a"}";
  };
  node = import ../../../nix/eval-node.nix {
    module = {
      networking.hostName = "node";
      system.stateVersion = "26.05";
      environment.etc."owned.conf".text = "";
      systemd.packages = [ "${./package}" ];
      systemd.services = lib.mapAttrs (_: unit: unit // { wantedBy = [ "multi-user.target" ]; }) units;
      fediversity = {
        k8s.runtime = "native";
        podRoles.roles = lib.mapAttrs (_: _: { }) units;
        podRoles.units = lib.mapAttrs (name: _: [ name ]) units;
      };
    };
  };
in
lib.mapAttrs (
  name: image:
  import ../../../nix/image.nix {
    inherit name;
    inherit (image) absent;
    system = builtins.currentSystem;
    builder = /. + program;
    compression = "gzip";
    roots = [ ];
    contents = map (entry: entry // { text = onlySources entry.text; }) (
      lib.filter (entry: lib.hasPrefix "/pod-roles/" entry.path) image.settings.contents
    );
  }
) node.config.system.build.podRoles.images
