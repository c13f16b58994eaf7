# For each directory of the store that holds one of `files`, the hash of the flake in it.
flakeFile: files:
let
  directoryOf =
    file:
    let
      parts = builtins.match "(${builtins.storeDir}/[^/]+)/.*" (
        builtins.unsafeDiscardStringContext (toString file)
      );
    in
    if parts == null then "" else builtins.head parts;
  isFlake = directory: directory != "" && builtins.pathExists "${directory}/${flakeFile}";
in
builtins.listToAttrs (
  map (name: {
    inherit name;
    value = builtins.hashFile "sha256" "${name}/${flakeFile}";
  }) (builtins.filter isFlake (builtins.attrNames (builtins.groupBy directoryOf files)))
)
