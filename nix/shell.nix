# What `checks/run unit nix nixos` and `checks/lint` use.
{ mkShell, pkgs }:
mkShell {
  packages = with pkgs; [
    cargo
    clippy
    containerd
    deadnix
    distribution
    mypy
    nixfmt-rs
    python3
    ruff
    rustc
    rustfmt
    shellcheck
    skopeo
    statix
    umoci
  ];
}
