"""Each module is a suite, and the Nix file of the same name has its nodes."""
