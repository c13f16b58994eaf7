import ./family.nix "lighttpd" (_: {
  lighttpd.servesWeb = true;
})
