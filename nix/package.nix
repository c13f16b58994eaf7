# One crate of the workspace, as a package.
{
  lib,
  rustPlatform,
  crate ? "pod-roles",
}:
rustPlatform.buildRustPackage {
  pname = crate;
  inherit ((lib.importTOML ../Cargo.toml).workspace.package) version;
  src = ../.;
  cargoLock.lockFile = ../Cargo.lock;
  cargoBuildFlags = [ "--package=${crate}" ];
  doCheck = false;
  meta.mainProgram = crate;
}
