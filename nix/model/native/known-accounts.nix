# The users and groups that the image of a pod shows. It leaves out those that concern only other
# pods, so that a new user restarts no pod that has nothing to do with it.
{
  options,
  lib,
  text,
  syntax,
  names,
  origins,
  pods,
  ...
}:
let
  filesOfUser = origins.filesByName options.users.users;
  filesOfGroup = origins.filesByName options.users.groups;

  # Such a unit may become any user, or give files to any.
  mayNeedAny =
    service:
    !(service.facts.ownData.isServer or false)
    && (
      service.user == "root"
      || service.facts.startsShells
      || service.facts.checksPasswords
      || lib.any (text.matches "[-@:]*[+!].*") (lib.splitString "\n" service.script)
      || lib.any (text.matches "CAP_(SETUID|SETGID|CHOWN)") (
        syntax.listIn service.settings [ "AmbientCapabilities" ]
      )
    );
in
pod:
{
  # Its own, and those of the guests that its bridges bring.
  services,
  guests,
  # Data of the image in which a user or a group may be named.
  texts,
  needsAll,
}:
{ users, groups }@all:
let
  # Files on a volume may be theirs. The main pod hands directories over to all others.
  sharesFiles =
    other:
    other.volumes != { }
    && (pod.name == names.MAIN || lib.intersectAttrs other.volumes pod.volumes != { });
  neighbours = lib.concatMap (it: it.members) (lib.filter sharesFiles (lib.attrValues pods));
  accountsOf =
    it:
    [
      it.user
      it.worker.user
      it.group
      it.worker.group
    ]
    ++ it.supplementaryGroups;

  # The parts of a path or of a unit's name are no names of users.
  mentioned = lib.filter lib.isString (
    builtins.split "[^[:alnum:]_./-]+" (
      text.plain (
        lib.concatLines (
          texts
          ++ lib.concatMap (it: [
            it.text
            it.mentions
          ]) services
        )
      )
    )
  );
  named = lib.genAttrs (
    [
      "root"
      "nobody"
    ]
    ++ lib.remove null (lib.concatMap accountsOf (services ++ guests ++ neighbours))
    ++ mentioned
  ) (_: true);

  modules = lib.filter origins.isNixos (lib.concatMap (it: it.files) services);
  isOurs =
    filesOf: name:
    named ? ${name}
    || lib.any (it: lib.elem it modules && !origins.isPlatform it) filesOf.${name} or [ ];

  knownUsers = lib.filterAttrs (name: _: isOurs filesOfUser name) users;
  joined = lib.concatMap (it: [ it.group ] ++ it.extraGroups) (lib.attrValues knownUsers);
  isKnownGroup =
    name: _:
    isOurs filesOfGroup name
    || lib.elem name joined
    || lib.any origins.isPlatform filesOfGroup.${name} or [ ];
in
if needsAll || lib.any mayNeedAny services then
  all
else
  {
    users = knownUsers;
    groups = lib.filterAttrs isKnownGroup groups;
  }
