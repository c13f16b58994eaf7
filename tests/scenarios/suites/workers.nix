# The example of Mastodon with its real units and their scripts, and stand-ins for its programs.
{
  vm = null;
  nodes.workers =
    { busybox, config, ... }:
    let
      package = derivation {
        name = "stand-in";
        inherit (config.nixpkgs.hostPlatform) system;
        builder = "${busybox}/bin/sh";
        PATH = "${busybox}/bin";
        args = [ ../apps/mastodon-package.sh ];
      };
    in
    {
      imports = [
        ../apps/mastodon-servers.nix
        ../apps/on-debian.nix
      ];
      services.mastodon = { inherit package; };
      debian.unitPrefixes = [ "mastodon" ];
      debian.contents = [
        {
          path = "/mastodon";
          symlink = "${package}";
        }
      ];
    };
}
