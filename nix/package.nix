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

  wholeSource = {
    inherit (manifest.workspace.package) version;
    src = import ./source.nix { inherit lib; };
    cargoLock.lockFile = ../Cargo.lock;
  };

  podInit = import ./pod-init-source.nix { inherit lib; };
  podInitSource = {
    inherit (podInit) version;
    src = podInit.code;
    cargoLock.lockFileContents = podInit.cargoFiles."Cargo.lock";
    postPatch = lib.concatLines (
      lib.mapAttrsToList (
        path: text: "install -m 644 ${builtins.toFile (baseNameOf path) text} ${path}"
      ) podInit.cargoFiles
    );
  };
in
rustPlatform.buildRustPackage (
  (if crate == "pod-init" then podInitSource else wholeSource)
  // {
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
      inherit (manifest.package) description;
      license = lib.licenses.mit;
    }
    // lib.optionalAttrs (crate != "pod-roles-nix-plugin") { mainProgram = crate; };
  }
)
