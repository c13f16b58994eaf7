# The rules that stock Nix enforces, with builtins alone. `node` is the result of `../model/request.nix`;
# the result is a list of `{ code, subject, message }`.
#
# `src/rules` has the same rules. `tests/data/rules` and a differential test hold the two together.
node:
let
  context = {
    inherit node;
    placement = import ../model/placement.nix node;
    # Whether `main`, or a role with no service, runs each unit as a container.
    isNative = pod: import ../model/runtime-of.nix node.k8s pod == "native";
    each = attrs: rule: builtins.concatMap (name: rule name attrs.${name}) (builtins.attrNames attrs);
    refuse =
      broken: code: subject: message:
      if broken then [ { inherit code subject message; } ] else [ ];
  };
  # One machine runs every unit, so only the names in the lists matter there.
  onlyInPods = [
    ./classes.nix
    ./roles.nix
    ./secrets.nix
    ./ports.nix
    ./names.nix
  ];
in
builtins.concatMap (rules: import rules context) (
  [ ./lists.nix ] ++ (if node.method == "k8s" then onlyInPods else [ ])
)
