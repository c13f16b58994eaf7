import ./family.nix "traefik" (_: {
  traefik.servesWeb = true;
})
