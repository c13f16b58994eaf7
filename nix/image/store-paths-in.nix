# The store paths that the strings of a JSON-like value refer to.
#
# The context of a string names derivations, not their outputs. So each output is found in the
# text by its name. Text that only looks like a store path is left out, unless its name starts
# with that of an output; Nix then refuses to build, and names the path.
value:
let
  inherit (builtins)
    attrNames
    concatMap
    filter
    head
    stringLength
    substring
    ;

  text = builtins.toJSON value;
  context = builtins.getContext text;
  prefixLength = stringLength builtins.storeDir + 34;

  outputNames =
    derivation:
    let
      name = substring prefixLength (stringLength derivation - prefixLength - 4) derivation;
    in
    map (output: if output == "out" then name else "${name}-${output}") (
      context.${derivation}.outputs or [ ]
    );
  longestFirst = builtins.sort (a: b: stringLength a > stringLength b) (
    concatMap outputNames (attrNames context)
  );

  # A mention can run on past the name, as in "${package}.old".
  mentions = map head (
    filter builtins.isList (
      builtins.split "(${builtins.storeDir}/[0-9a-z]{32}-[-+._?=0-9A-Za-z]+)" text
    )
  );
  outputIn =
    mention:
    let
      names = filter (name: substring prefixLength (stringLength name) mention == name) longestFirst;
    in
    if names == [ ] || builtins.elem (hashPart mention) hashesOfKeys then
      [ ]
    else
      [ (hashPart mention + head names) ];

  # A source such as `app.toml`, or `app.drv` itself, is not the output `app`.
  hashPart = substring 0 prefixLength;
  hashesOfKeys = map hashPart (attrNames context);

  sources = filter (path: context.${path} ? path) (attrNames context);
  emptyWithContext = substring 0 0 text;
in
map (path: emptyWithContext + path) (sources ++ concatMap outputIn mentions)
