# Merges the requests for one node into a NixOS module that sets `fediversity.podRoles.roles`.
#
#   policy [ { roles.sidekiq.replicas = 2; } { roles.web = { }; } ]
#   policy { mastodon.roles.sidekiq.replicas = 2; wiki.roles.web = { }; }
#
# Requests may share a role if they agree wherever both give a value.
requests:
let
  inherit (builtins)
    all
    attrNames
    concatStringsSep
    filter
    head
    isAttrs
    typeOf
    ;

  named =
    if isAttrs requests then
      map (name: {
        from = "the request `${name}`";
        value = requests.${name};
      }) (attrNames requests)
    else
      builtins.genList (index: {
        from = "request ${toString (index + 1)}";
        value = builtins.elemAt requests index;
      }) (builtins.length requests);

  refuse = message: throw "pod-roles: ${message}";
  show = path: "`${concatStringsSep "." path}`";

  # Names what a value is, if it cannot stand in a plan. A request holds no lists.
  notData =
    value:
    if isAttrs value && value ? outPath then
      "a package"
    else if isAttrs value && value ? _type then
      "a module property (${value._type})"
    else if builtins.isString value && builtins.hasContext value then
      "a string that refers to the Nix store"
    else
      {
        lambda = "a function";
        path = "a path";
        list = "a list";
      }
      .${typeOf value} or null;

  merge =
    path: parts:
    let
      first = head parts;
      illegal = filter (part: notData part.value != null) parts;
      differing = filter (part: part.value != first.value) parts;
      below = builtins.zipAttrsWith (_: values: values) (
        map (part: builtins.mapAttrs (_: value: part // { inherit value; }) part.value) parts
      );
    in
    if illegal != [ ] then
      refuse "${show path} in ${(head illegal).from} is ${notData (head illegal).value}. A request holds only strings, numbers, booleans and sets of them; set programs and files in the node's module."
    else if all (part: isAttrs part.value) parts then
      builtins.mapAttrs (name: merge (path ++ [ name ])) below
    else if differing != [ ] then
      refuse "${first.from} and ${(head differing).from} give ${show path} different values. Make them agree, or use two roles."
    else
      first.value;

  rolesOf =
    { from, value }:
    if !isAttrs value || removeAttrs value [ "roles" ] != { } || !isAttrs (value.roles or { }) then
      refuse "${from} is not of the form `{ roles.<name> = { … }; }`. Give it only `roles`."
    else
      {
        inherit from;
        value = value.roles or { };
      };

  roles = merge [ "roles" ] (map rolesOf named);
in
builtins.deepSeq roles { fediversity.podRoles = { inherit roles; }; }
