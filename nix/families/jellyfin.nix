# Its port stands in a file that it writes itself.
import ./family.nix "jellyfin" (
  {
    cfg,
    lib,
    sqlite,
    ...
  }:
  {
    jellyfin = sqlite [ cfg.dataDir ] // {
      ports = lib.mkDefault [ 8096 ];
    };
  }
)
