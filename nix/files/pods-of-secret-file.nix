# The names of the pods that get an entry of `secretFiles`.
#
# A path may stand only in a file that evaluation cannot read. So if no unit names it, the file goes
# to the pods of its owner's units, and failing that to the main pod.
{
  config,
  lib,
  pkgs,
  # The entries of `../pods.nix`. Only their `kind` and `units` are read.
  pods,
}:
path: file:
let
  readers = import ./readers.nix { inherit config lib; };
  podsWhere = test: lib.attrNames (lib.filterAttrs (_: test) pods);
  podsWith = units: podsWhere (pod: units pod != [ ]);

  # Each boot of NixOS decrypts. A native pod mounts an identity only in the container that does.
  isIdentity = lib.any (tool: lib.elem path tool.identities) (
    import ./encrypted.nix { inherit config lib pkgs; }
  );
in
if file.pods != null then
  file.pods
else if isIdentity then
  podsWhere (pod: pod.kind == "systemd" || readers.naming path pod != [ ])
else
  lib.findFirst (found: found != [ ])
    [ (import ../names.nix).MAIN ]
    [
      (podsWith (readers.naming path))
      (podsWith (readers.runningAs file.owner))
    ]
