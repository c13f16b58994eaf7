# In pods, each enabled unit has exactly one class.
{
  node,
  placement,
  each,
  refuse,
  ...
}:
let
  isSplit = builtins.any (role: role.service == null) (builtins.attrValues node.roles);

  replaced =
    builtins.attrNames node.k8s.external
    ++ builtins.concatMap (it: it.steps) (builtins.attrValues node.replacements or { });

  classified =
    unit: service:
    refuse (!placement.isClassified unit && service.enable && !builtins.elem unit replaced)
      "unclassified-unit"
      unit
      "The unit `${unit}` is in no list, so every pod would start it. Add it to `mainUnits`, `sharedUnits`, `machineUnits` or `units.<role>`; `pod-roles classify` proposes a list.";

  onlyInItsService =
    unit: roles:
    builtins.concatMap (
      list:
      refuse (!builtins.elem list.role roles) "unit-in-two-lists" unit
        "The unit `${unit}` belongs to the service of the role `${builtins.head roles}`, and is also in `${list.option}`. Remove it from that list."
    ) (placement.listsOf.${unit} or [ ]);
in
(if isSplit then each node.systemdServices classified else [ ])
++ each placement.serviceRolesOf onlyInItsService
