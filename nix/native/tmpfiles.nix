# The rules of tmpfiles that a pod's services rest on, in the order in which systemd reads them.
{
  config,
  options,
  lib,
  readers,
  ...
}:
let
  tmpfiles = import ../files/tmpfiles-rules.nix { inherit config options lib; };

  withReaders =
    rule:
    rule
    // {
      readers =
        readers.naming rule.path
        ++ lib.optionals (!rule.isPlatform) (readers.runningAs rule.user ++ readers.ofModules rule.files);
    };
  # The types x and X only keep a path from being cleaned up, and a pod cleans up nothing.
  rules = map withReaders (
    lib.filter (rule: builtins.match "[^xX-].*" rule.type != null) tmpfiles.all
  );
in
services:
lib.filter (
  rule: readers.isIn services rule.readers || rule.readers == [ ] && !rule.isPlatform
) rules
++ lib.concatMap (line: tmpfiles.parse { inherit line; }) (
  lib.uniqueStrings (lib.concatMap (service: service.tmpfiles) services)
)
