# Each secret is one file, made from a field or from a template.
{
  node,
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
  refuse (role.secrets != { } && role.service == null) "secrets-without-service" name
    "The role `${name}` has secrets and no service. Set `roles.${name}.service`, or let its units fetch their own secrets."
  ++ each role.secrets (valid name)
)
