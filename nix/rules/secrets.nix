# Each secret is one file, made from a field or from a template.
{
  node,
  isNative,
  each,
  refuse,
  ...
}:
let
  inherit (builtins) match stringLength;

  isFileName =
    name:
    match "[^/[:cntrl:]]+" name != null && name != "." && name != ".." && stringLength name <= 255;

  valid =
    role: name: secret:
    let
      invalid =
        broken: why:
        refuse broken "invalid-secret" name "The secret `${name}` of the role `${role}` ${why}.";
      hasTemplate = secret.template != null;
    in
    invalid (
      !isFileName name
    ) "is not named like a file. Use 1 to 255 bytes with no `/` and no control character"
    ++ invalid (secret.path == "") "has an empty path. Give its path in the API of OpenBao"
    ++ invalid (import ./is-policy-pattern.nix secret.path) "has a path that would be a pattern in its policy. A path cannot end in `*`, or have `+` as a part"
    ++ invalid (builtins.any (key: match "[^=]+" key == null) (
      builtins.attrNames secret.parameters
    )) "has a parameter with an empty name, or one with `=`. Rename it"
    ++
      invalid
        (hasTemplate && (secret.field != null || secret.encoding != null || secret.variable != null))
        "has a template and also a field, an encoding or a variable. Keep the template alone, or remove it"
    ++ invalid (
      !hasTemplate && secret.parameters != { }
    ) "has parameters and no template. Add a template for the response, or remove the parameters"
    ++ invalid (
      !hasTemplate && secret.parameters == { } && (secret.field == null || secret.field == "")
    ) "has no field and no template. Set one of them"
    ++ invalid (
      secret.variable != null && match "[A-Za-z_][A-Za-z0-9_]*" secret.variable == null
    ) "has a variable that an environment file cannot hold. Use letters, digits and `_`";
in
each node.roles (
  name: role:
  refuse (role.secrets != { } && role.service == null && !isNative name) "secrets-without-service"
    name
    "The role `${name}` has secrets, and its pods boot systemd, which leaves no place for the sidecar. Set `fediversity.k8s.pods.${name}.runtime` to \"native\", or give the role a `service`."
  ++ refuse (
    role.secrets != { } && node.k8s.openbao.address == null
  ) "invalid-secret" name "The role `${name}` has secrets, so set `fediversity.k8s.openbao.address`."
  ++ each role.secrets (valid name)
)
