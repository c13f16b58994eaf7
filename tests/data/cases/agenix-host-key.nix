# agenix decrypts with the machine's SSH key, which no pod has.
# expect: missing-file ssh_host_ed25519_key
{
  imports = [ <agenix/modules/age.nix> ];
  networking.hostName = "node";
  system.stateVersion = "26.05";
  age = {
    identityPaths = [ "/etc/ssh/ssh_host_ed25519_key" ];
    secrets.app.file = builtins.toFile "app.age" "";
  };
}
