# The kinds of options that several applications declare.
{ lib }:
let
  inherit (lib) mkOption types;
in
{
  text =
    example: description:
    mkOption {
      type = types.nonEmptyStr;
      inherit example description;
    };

  secretFile =
    name: description:
    mkOption {
      type = types.externalPath;
      default = "/run/secrets/${name}";
      inherit description;
    };

  host =
    description:
    mkOption {
      type = types.nonEmptyStr;
      defaultText = lib.literalMD "the full name of the role's Service, or `localhost` without a role";
      inherit description;
    };

  caFile =
    description:
    mkOption {
      type = types.nullOr types.path;
      default = null;
      example = lib.literalExpression "./ca.pem";
      inherit description;
    };
}
