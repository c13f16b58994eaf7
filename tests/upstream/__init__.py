"""NixOS's own tests and machines, as native pods that run on Debian's programs."""
