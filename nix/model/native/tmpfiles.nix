# The rules of tmpfiles that a pod's services rest on, in the order in which systemd reads them.
{
  lib,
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
  # The types x and X only keep a path from being cleaned up, and a pod cleans up nothing.
  rules = map withReaders (
    lib.filter (rule: builtins.match "[^xX-].*" rule.type != null) tmpfiles.all
  );
in
pod: services:
lib.filter (
  rule: readers.isIn pod rule.readers || readers.isUnclaimedFor pod rule.readers && !rule.isPlatform
) rules
++ lib.concatMap (line: tmpfiles.parse { inherit line; }) (
  lib.uniqueStrings (lib.concatMap (service: service.tmpfiles) services)
)
