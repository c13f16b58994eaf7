# The machine's SSH key stays there, and the pods get a key of their own.
# says: age-keygen -o age.txt
# not says: =/etc/ssh
# module: secretFiles."/run/keys/age.txt"
{
  networking.hostName = "node";
  system.stateVersion = "26.05";
  imports = [ <sops-nix/modules/sops> ];
  services.openssh.enable = true;
  services.nginx.enable = true;
  sops = {
    validateSopsFiles = false;
    defaultSopsFile = builtins.toFile "secrets.yaml" "token: ENC[]";
    secrets.token.owner = "nginx";
  };
}
