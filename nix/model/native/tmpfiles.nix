# The rules of tmpfiles that a pod's services rest on, in the order in which systemd reads them.
{
  lib,
  text,
  tmpfiles,
  names,
  mounts,
  readers,
  ...
}:
let
  withReaders =
    rule:
    rule
    // {
      readers =
        readers.near rule.path
        ++ lib.optionals (!rule.isPlatform) (readers.runningAs rule.user ++ readers.ofModules rule.files);
    };
  # The types x and X only keep a path from being cleaned.
  byKind = lib.partition (rule: text.matches "[xX].*" rule.type) (
    lib.filter (rule: !lib.hasPrefix "-" rule.type) tmpfiles.all
  );
  rules = map withReaders (lib.filter (rule: !isReplaced rule) byKind.wrong);

  # Such a link keeps state on another disk of the machine. In a pod, the volume takes its place.
  isReplaced =
    rule:
    lib.hasPrefix "L" rule.type
    && text.isBelow names.STATE rule.path
    && mounts.isReplaced {
      isBind = lib.hasPrefix "/" rule.argument && !text.isIn [ "/tmp" "/var" ] rule.argument;
      what = rule.argument;
    };

  # A program may use a path in these trees unseen. Elsewhere, a rule that no unit is known to need
  # serves the machine or its people, and a write to its path fails.
  mayBeUsed =
    rule:
    text.matches "/(run|tmp|var|etc/[^/]+)/.*" rule.path
    || rule.type == "d" && text.isBelow "/etc" rule.path
    || mounts.lasts rule.path;
in
pod: services:
let
  own = lib.filter (
    rule:
    readers.isIn pod rule.readers
    || readers.isUnclaimedFor pod rule.readers && !rule.isPlatform && mayBeUsed rule
  ) rules;
  cleaned = lib.catAttrs "path" own ++ [
    "/tmp"
    "/var/tmp"
  ];
  # Such a rule is about the private /tmp of one unit.
  isForOtherPod =
    rule:
    lib.hasInfix "/systemd-private-" rule.path
    && !lib.any (service: lib.hasInfix service.unit rule.path) services
    && lib.hasInfix ".service" rule.path;
in
own
++ lib.filter (
  rule: !rule.isPlatform && text.isIn cleaned rule.path && !isForOtherPod rule
) byKind.right
++ lib.concatMap (line: tmpfiles.parse { inherit line; }) (
  lib.uniqueStrings (lib.concatMap (service: service.tmpfiles) services)
)
