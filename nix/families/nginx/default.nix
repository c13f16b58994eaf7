{
  imports = [
    ./facts.nix
    ./ingress.nix
  ];
}
