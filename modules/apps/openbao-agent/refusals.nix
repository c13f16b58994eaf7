# The entries of `assertions` for one of `fediversity.openbaoAgent`.
{ config, lib }:
name: agent:
let
  inherit (config.fediversity.podRoles) units sharedUnits;
  refuse = import ../../../nix/refuse.nix;
  path = [
    "fediversity"
    "openbaoAgent"
    name
  ];
  title = "`fediversity.openbaoAgent.${name}`";
  requires =
    holds: option: message:
    import ../requires.nix { inherit lib; } name holds (path ++ option) "${title} ${message}";

  unknown = lib.filter (unit: !config.systemd.services ? ${unit}) agent.units;
  outside = lib.intersectLists (sharedUnits ++ lib.concatLists (lib.attrValues units)) agent.units;

  ofSecret =
    file: secret:
    let
      invalid =
        isBroken: fault: help:
        refuse isBroken {
          code = "invalid-secret";
          subject = file;
          message = "the secret `${file}` of ${title} ${fault}";
          option = path ++ [
            "secrets"
            file
          ];
          inherit help;
        };
      isUnclear =
        if secret.template == null then
          secret.field == null || secret.field == "" || secret.parameters != { }
        else
          secret.field != null || secret.encoding != null || secret.variable != null;
      matches = pattern: text: builtins.match pattern text != null;
    in
    [
      (invalid (
        !matches "[A-Za-z0-9_][A-Za-z0-9._-]{0,254}" file
      ) "is not the plain name of a file" "use letters, digits, `_`, `.` and `-`")
      (invalid isUnclear "is neither a field nor a template"
        "set one of the two; `encoding` and `variable` go with a field, `parameters` with a template"
      )
      (invalid (secret.path == "") "has an empty path" "give its path in the API of OpenBao")
      (invalid (import ../../../nix/rules/is-policy-pattern.nix secret.path)
        "has a path that would be a pattern in the node's policy"
        "name one entry: a path cannot end in `*`, or have `+` as a part"
      )
      (invalid (lib.any (matches "|.*=.*") (
        lib.attrNames secret.parameters
      )) "has a parameter with an empty name, or one with `=`" "rename the parameter")
      (invalid (
        secret.variable != null && !matches "[A-Za-z_][A-Za-z0-9_]*" secret.variable
      ) "has a variable that an environment file cannot hold" "use letters, digits and `_`")
    ];
in
[
  (requires (
    config.fediversity.k8s.openbao.address != null
  ) [ ] "needs the address of OpenBao" "set `fediversity.k8s.openbao.address`")
  (requires (builtins.match "[a-z0-9-]{1,17}" name != null) [ ]
    "needs a name that fits into that of a group"
    "use at most 17 lower-case letters, digits and hyphens"
  )
  (requires (unknown == [ ]) [
    "units"
  ] "names units that do not exist: ${toString unknown}" "use names of `systemd.services`")
  (requires (agent.shared || outside == [ ]) [ "shared" ]
    "runs only in the main pod, and these of its units run in others: ${toString outside}"
    "set `shared = true`"
  )
]
++ lib.concatLists (lib.mapAttrsToList ofSecret agent.secrets)
