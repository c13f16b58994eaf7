{
  imports = [ ./logins.nix ];
  fediversity.k8s.podSecurity = "restricted";
}
