# An agent that fetches secrets from OpenBao: `OpenBaoAgent` of `runtime/pod-spec`.
{
  # `config.fediversity.k8s`.
  k8s,
  # The name of the ServiceAccount whose auth role the agent logs in to.
  account,
  # Values of the type in `modules/options/secret.nix`, by the name of their file.
  secrets,
}:
let
  inherit (k8s) openbao;
  valueOf =
    secret:
    if secret.template == null then
      { inherit (secret) field encoding variable; }
    else
      { inherit (secret) template parameters; };
in
{
  inherit (openbao)
    address
    caCertificate
    authPath
    refreshSeconds
    ;
  program = "${openbao.package}/bin/${openbao.package.meta.mainProgram or "bao"}";
  # `src/manifests/openbao.rs` makes the auth role of this name.
  authRole = "${k8s.namespace}.${account}";
  secrets = builtins.mapAttrs (
    _: secret: { inherit (secret) path restart; } // valueOf secret
  ) secrets;
}
