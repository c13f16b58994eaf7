# The rules of tmpfiles that a pod's services rest on, in the order in which systemd reads them.
{
  lib,
  text,
  tmpfiles,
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
  rules = map withReaders byKind.wrong;
in
pod: services:
let
  own = lib.filter (
    rule: readers.isIn pod rule.readers || readers.isUnclaimedFor pod rule.readers && !rule.isPlatform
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
