import ./family.nix "caddy" (
  { cfg, lib, ... }: {
    caddy = {
      servesWeb = true;
      configuration.extraConfig = lib.catAttrs "extraConfig" (lib.attrValues cfg.virtualHosts);
      # The unit in Caddy's package asks for CAP_NET_ADMIN, but only to enlarge the buffers of UDP.
      inNativePod = text: { text = "\n[Service]\nAmbientCapabilities=\n" + text; };
    };
  }
)
