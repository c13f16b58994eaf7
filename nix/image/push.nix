# A program that copies images to their registry. Its arguments are flags of `skopeo copy`.
{
  pkgs,
  # A list of `{ image; reference; }`: an output of ../image.nix, and its `REGISTRY/REPOSITORY:TAG`.
  images,
}:
let
  inherit (pkgs) lib;
  push =
    { image, reference }:
    ''
      ${pkgs.runtimeShell} ${./push-image.sh} keep ${
        lib.escapeShellArgs [
          "${image}"
          reference
        ]
      } "$@"
    '';
in
pkgs.writeShellScriptBin "push-images" ''
  set -eu
  export PATH=${lib.makeBinPath [ pkgs.skopeo ]}:$PATH
  ${lib.concatMapStrings push images}
''
