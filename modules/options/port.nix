# The type of a named port.
{ lib, ... }:
{
  options = {
    port = lib.mkOption {
      type = lib.types.ints.between 1 65535;
      example = 6360;
      description = "The number of the port.";
    };
    protocol = lib.mkOption {
      type = lib.types.enum [
        "TCP"
        "UDP"
      ];
      default = "TCP";
      example = "UDP";
      description = "The protocol of the port.";
    };
  };
}
