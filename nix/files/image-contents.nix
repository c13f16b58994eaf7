# The entries that a native pod's image needs for its `files`: a link to the value in memory, for each
# secret whose path lies in the read-only root. `SecretFile::in_memory` has the same rule.
{ lib }:
files:
let
  names = import ../names.nix;
  isInRoot = secret: builtins.match "/(run|var|tmp)/.*" secret.path == null;
in
map (secret: {
  inherit (secret) path;
  symlink = "${names.MARKS}/secret${lib.replaceStrings [ "%" "/" ] [ "%25" "%2F" ] secret.path}";
}) (lib.filter isInRoot files.secrets)
