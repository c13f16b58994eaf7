# The configuration of `pod-init secrets`, as data.
{
  config,
  # Values of the type in `../options/secret.nix`, by the name of their file.
  secrets,
  # A service role, or `null` for the pods of the node's image.
  role ? null,
}:
let
  inherit (config.fediversity.k8s) namespace openbao;
  account = config.networking.hostName + (if role == null then "" else "-${role}");
in
{
  inherit secrets;
  inherit (openbao)
    address
    caCertificate
    authPath
    refreshSeconds
    ;
  program = "${openbao.package}/bin/${openbao.package.meta.mainProgram or "bao"}";
  # `src/manifests/openbao.rs` makes the auth role of this name.
  authRole = "${namespace}.${account}";
}
