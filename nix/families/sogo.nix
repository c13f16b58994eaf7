# The module leaves the port at SOGo's default, and names it only in the settings of nginx.
import ./family.nix "sogo" ({ lib, ... }: { sogo.ports = lib.mkDefault [ 20000 ]; })
