# One crate of the project, as a package.
{
  lib,
  stdenv,
  rustPlatform,
  installShellFiles,
  crate ? "pod-roles",
}:
let
  isTool = crate == "pod-roles";
  # `pod-init` has a workspace of its own, so that no edit to the tool changes the tag of an image.
  isRuntime = crate == "pod-init";
  workspace = if isRuntime then ../../runtime else ../..;
  manifestOf = directory: lib.importTOML (directory + "/Cargo.toml");
in
rustPlatform.buildRustPackage {
  inherit ((manifestOf workspace).workspace.package) version;
  src = import ./select-files.nix { inherit lib; } (
    if isRuntime then "pod-init-source" else "pod-roles-source"
  ) workspace;
  cargoLock.lockFile = workspace + "/Cargo.lock";
  pname = crate;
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
    inherit ((manifestOf ../..).package) description;
    license = lib.licenses.mit;
  }
  // lib.optionalAttrs (crate != "pod-roles-nix-plugin") { mainProgram = crate; };
}
