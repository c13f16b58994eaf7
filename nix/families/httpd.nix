import ./family.nix "httpd" (
  { scales, ... }:
  {
    httpd = scales // {
      servesWeb = true;
    };
  }
)
