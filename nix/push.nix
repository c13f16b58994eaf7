# A program that copies images to their registry. Its arguments are flags of `skopeo copy`.
{
  pkgs,
  # A list of `{ image; reference; }`: an output of ./image.nix, and its `REGISTRY/REPOSITORY:TAG`.
  images,
}:
let
  inherit (pkgs) lib;
  # A trust policy judges sources, and these sources are our own builds.
  copy =
    { image, reference }:
    ''
      ${lib.getExe pkgs.skopeo} --insecure-policy copy "$@" ${
        lib.escapeShellArgs [
          "oci:${image}:latest"
          "docker://${reference}"
        ]
      }
    '';
in
pkgs.writeShellScriptBin "push-images" ''
  set -eu
  ${lib.concatMapStrings copy images}
''
