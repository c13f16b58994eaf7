# The example of Mastodon, with Redis and Garage on the machine.
{
  vm = "mastodon-k8s";

  nodes.mastodon =
    { hostAddress, lib, ... }:
    {
      imports = [ ../apps/mastodon-servers.nix ];
      networking.hosts.${hostAddress} = [ "s3.example.org" ];
      # The option has no priorities for single variables.
      services.mastodon.extraConfig = lib.mkForce {
        S3_ENABLED = "true";
        S3_ENDPOINT = "http://s3.example.org:3900";
        S3_REGION = "garage";
        S3_BUCKET = "mastodon";
        # Mastodon asks no DNS server about an address in this list.
        EMAIL_DOMAIN_ALLOWLIST = "example.org";
      };
    };

  machine =
    { lib, pkgs, ... }:
    {
      environment.systemPackages = [
        pkgs.curl
        # The module's wrapper has no `#!` line, so only a shell can run it.
        (lib.hiPrio pkgs.garage_2)
      ];
      virtualisation.memorySize = 10240;
      services.redis.servers.mastodon = {
        enable = true;
        bind = null;
        port = 6379;
        requirePass = "mastodon-password";
      };
      services.garage = {
        enable = true;
        package = pkgs.garage_2;
        settings = {
          replication_factor = 1;
          rpc_bind_addr = "127.0.0.1:3901";
          rpc_public_addr = "127.0.0.1:3901";
          rpc_secret = builtins.hashString "sha256" "garage";
          s3_api.s3_region = "garage";
          s3_api.api_bind_addr = "0.0.0.0:3900";
        };
      };
    };
}
