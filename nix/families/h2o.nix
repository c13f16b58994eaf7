import ./family.nix "h2o" (
  { lib, ... }:
  {
    # The module misspells this setting, so systemd passes over it.
    h2o.inNativePod = text: {
      text = lib.replaceStrings [ "\nCapabilitiesBoundingSet=" ] [ "\nX-CapabilitiesBoundingSet=" ] text;
    };
  }
)
