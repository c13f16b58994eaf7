import ./family.nix "haproxy" (
  { scales, ... }:
  {
    haproxy = scales // {
      servesWeb = true;
    };
  }
)
