# What only the options of a NixOS module can tell about its units. Each family is a module that
# sets `fediversity.podRoles.facts`, and changes no unit.
{
  imports = [
    ./data-servers.nix
    ./jellyfin.nix
    ./mastodon.nix
    ./php-fpm.nix
    ./redis.nix
    ./scalable.nix
    ./schedulers.nix
    ./sqlite.nix
    ./synapse.nix
  ];
}
