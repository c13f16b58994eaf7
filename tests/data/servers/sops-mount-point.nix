# Only the key of sops-nix needs a Secret, and no level is claimed for a pod that boots.
# module: secretFiles."/etc/keys/age.txt"
# not module: secrets.d
# not module: podSecurity
{
  imports = [ <sops-nix/modules/sops> ];
  networking.hostName = "vault";
  system.stateVersion = "26.05";
  services.userborn.enable = true;
  sops = {
    validateSopsFiles = false;
    defaultSopsFile = builtins.toFile "secrets.yaml" "token: ENC[]";
    age.keyFile = "/etc/keys/age.txt";
    secrets.token = { };
  };
  services.nginx.enable = true;
  systemd.services.nginx.serviceConfig.LoadCredential = "token:/run/secrets/token";
  # The fault needs this runtime.
  fediversity.k8s.pods.main.runtime = "systemd";
}
