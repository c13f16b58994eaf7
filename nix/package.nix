# One crate of the workspace, as a package.
{
  lib,
  stdenv,
  rustPlatform,
  installShellFiles,
  crate ? "pod-roles",
}:
let
  isTool = crate == "pod-roles";
  manifest = lib.importTOML ../Cargo.toml;
in
rustPlatform.buildRustPackage {
  pname = crate;
  inherit (manifest.workspace.package) version;
  src = import ./source.nix;
  cargoLock.lockFile = ../Cargo.lock;
  cargoBuildFlags = [ "--package=${crate}" ];
  # The tests are not among the sources; `checks/run` runs them.
  doCheck = false;

  nativeBuildInputs = lib.optional isTool installShellFiles;
  postInstall = lib.optionalString (isTool && stdenv.buildPlatform.canExecute stdenv.hostPlatform) ''
    installShellCompletion --cmd pod-roles \
      --bash <($out/bin/pod-roles completions bash) \
      --fish <($out/bin/pod-roles completions fish) \
      --zsh <($out/bin/pod-roles completions zsh)
    $out/bin/pod-roles man > pod-roles.1
    installManPage pod-roles.1
  '';

  meta = {
    inherit (manifest.package) description;
    license = lib.licenses.mit;
  }
  // lib.optionalAttrs (crate != "pod-roles-nix-plugin") { mainProgram = crate; };
}
