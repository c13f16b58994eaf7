# The files of the modules that the host `name` imports, and no other host of its flake does.
fingerprints: name: hosts:
let
  filesIn =
    modules:
    builtins.concatMap (
      module: if module.disabled then [ ] else [ (toString module.file) ] ++ filesIn module.imports
    ) modules;
  filesOf = host: builtins.groupBy builtins.unsafeDiscardStringContext (filesIn host.graph);
  own = filesOf hosts.${name};
  hostNameOf = host: host.config.networking.hostName;

  # A second name of the host, or a variant such as its VM, needs the same lists.
  without =
    files: host:
    let
      theirs = builtins.attrNames (filesOf host);
      isVariant = removeAttrs own theirs == { } && hostNameOf host == hostNameOf hosts.${name};
    in
    if isVariant then files else removeAttrs files theirs;
  others = builtins.attrValues (removeAttrs hosts [ name ]);
  files = builtins.attrNames (builtins.foldl' without own others);
in
{
  inherit files;
  fingerprints = fingerprints files;
}
