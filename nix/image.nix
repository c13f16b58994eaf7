# The closure of store paths as an OCI layout, with the attribute `tag` to name it in a registry.
# It needs no nixpkgs. See docs/nix.md.
{
  name,
  # The system that builds the image.
  system,
  # The path of the pod-roles program.
  builder,
  # The store paths whose closure the image holds.
  roots,
  # Entries outside the store. The store paths that they name join the closure.
  contents ? [ ],
  # The OCI config. The store paths that it names join the closure.
  config ? { },
  # The system that runs the image, or its OCI architecture.
  architecture ? system,
  compression ? "zstd",
  # Parts that other images hold too, each any value that names store paths. They join the
  # closure, and a part gets the same layers in every image that names it.
  shared ? [ ],
  # Files that the image lacks on purpose. The build fails if a script in the closure names one.
  absent ? [ ],
}:
let
  storePathsIn = import ./image/store-paths-in.nix;
  settings = { inherit contents config; };
  parts = map storePathsIn shared;

  # Everything that decides what the image holds. The builder is not among it, so a new version of
  # the tool changes no tag.
  inputs = builtins.toJSON {
    inherit
      roots
      settings
      parts
      architecture
      compression
      ;
  };
in
derivation {
  inherit
    name
    system
    settings
    absent
    architecture
    compression
    ;
  builder = "${builder}";
  args = [
    "image"
    "--derivation"
  ];
  shared = parts;

  __structuredAttrs = true;
  exportReferencesGraph.closure = roots ++ storePathsIn settings ++ builtins.concatLists parts;
  # The image holds a copy of its closure, so it needs nothing else in the store.
  unsafeDiscardReferences.out = true;
  # To fetch the image would take longer than to write it.
  preferLocalBuild = true;
}
// {
  tag = builtins.substring 0 32 (
    builtins.hashString "sha256" (builtins.unsafeDiscardStringContext inputs)
  );
}
