# Each listed name is a unit, and stands in one list.
{
  node,
  placement,
  each,
  refuse,
  ...
}:
let
  inherit (placement) listsOf templateOf;
  optionsOf = lists: builtins.concatStringsSep " and " (map (list: "`${list.option}`") lists);

  exists =
    unit: lists:
    refuse (!node.systemdServices ? ${unit}) "unknown-unit" unit
      "The node has no unit `${unit}`, which is named in ${optionsOf lists}. Use a name of `systemd.services`, without `.service`; `pod-roles check` shows the nearest one.";

  once =
    unit: lists:
    let
      # An instance inherits the gate of its template, so the two must agree.
      gatedTemplate = builtins.filter (list: list.pod != null) (listsOf.${templateOf unit} or [ ]);
      others = builtins.filter (list: !builtins.any (own: own.option == list.option) lists) gatedTemplate;
    in
    if builtins.length lists > 1 then
      refuse true "unit-in-two-lists" unit
        "The unit `${unit}` is in ${optionsOf lists}. Keep it in one list; a unit for every pod belongs in `sharedUnits` alone."
    else
      refuse (others != [ ]) "unit-in-two-lists" unit
        "The unit `${unit}` is in ${optionsOf lists}, and its template is in ${optionsOf others}, so no pod would start it. Move the template to `sharedUnits`, or keep both in one list.";
in
each listsOf (unit: lists: exists unit lists ++ once unit lists)
++ builtins.concatMap (unit: exists unit [ { option = "readinessExempt"; } ]) node.readinessExempt
++ each node.k8s.external (unit: _: exists unit [ { option = "external"; } ])
++ each (node.facts or { }) (
  unit: facts:
  builtins.concatMap (name: exists name [ { option = "facts"; } ]) ([ unit ] ++ facts.uses)
)
