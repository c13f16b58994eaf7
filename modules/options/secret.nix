# The type of one secret of a role.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  optionalText =
    example: description:
    mkOption {
      type = types.nullOr types.str;
      default = null;
      inherit example description;
    };
in
{
  options = {
    path = mkOption {
      type = types.str;
      example = "kv/data/lldap";
      description = "The path in the API of OpenBao, without `/v1/`. A path of the KV v2 engine has `data` after the mount.";
    };
    field = optionalText "jwt" "The field of the KV v2 entry that holds the value. A secret has a field or a template.";
    encoding = mkOption {
      type = types.nullOr (types.enum [ "base64" ]);
      default = null;
      example = "base64";
      description = "How the field is encoded. The file holds the decoded bytes.";
    };
    variable = optionalText "ADMIN_PASSWORD" "For a field that holds lines of an environment file, the variable whose value the file gets.";
    template = optionalText "{{ .Data.certificate }}" "A Go template for the file. The dot is the response of OpenBao.";
    parameters = mkOption {
      type = types.attrsOf types.str;
      default = { };
      example.common_name = "social-lldap";
      description = "The parameters of the request, for an engine that issues a value. They need a template.";
    };
    restart = mkOption {
      type = types.bool;
      default = false;
      example = true;
      description = "Whether a new value restarts the container of the service.";
    };
  };
}
