# An entry of `assertions` for a condition that an application needs:
#
#   requires "lldap" cfg.tls.enable "fediversity.lldap.tls.enable" "what is wrong" "what to do"
#
# The finding points at the option, which is a dotted name or a list of names.
{ lib }:
subject: holds: option: message: help:
import ../../nix/refuse.nix (!holds) {
  code = "invalid-application";
  option = if lib.isString option then lib.splitString "." option else option;
  inherit subject message help;
}
