# A wrapper that no unit calls is left out.
# module: podSecurity = "restricted"
{
  networking.hostName = "uploads";
  system.stateVersion = "26.05";
  programs.mtr.enable = true;
  services.nginx.enable = true;
  fediversity.k8s.runtime = "native";
}
