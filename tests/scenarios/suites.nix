# The Nix files of `suites/`, by the name of the suite.
let
  names = builtins.concatMap (
    file:
    let
      name = builtins.match "(.*)\\.nix" file;
    in
    if name == null then [ ] else name
  ) (builtins.attrNames (builtins.readDir ./suites));
in
builtins.listToAttrs (
  map (name: {
    inherit name;
    value = import (./suites + "/${name}.nix");
  }) names
)
