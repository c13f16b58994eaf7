# What options tell of the configuration file of a service:
#
# - `configuration` is a list of `[ key value ]`.
# - `sharesConfiguration` says that the file is the whole application's.
# - `addressOptions` are the options that may hold an address at which the service listens, so that
#   a help can name the one to change.
#
# The family of a module may state these. Otherwise they follow the conventions of NixOS's modules.
{
  config,
  options,
  lib,
  facts,
  ...
}:
unit:
let
  inherit (config) services;

  # The texts and numbers in a value. An option that has no value, or was removed, gives none.
  leaves =
    path: tree:
    let
      inherit (builtins.tryEval tree) success value;
      text = builtins.unsafeDiscardStringContext (toString value);
    in
    if !success || lib.length path > 6 then
      [ ]
    else if lib.isString value || lib.isInt value then
      [
        [
          (lib.concatStringsSep "." path)
          text
        ]
      ]
    else if lib.isList value then
      lib.concatMap (leaves path) value
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.concatLists (lib.mapAttrsToList (key: leaves (path ++ [ key ])) value)
    else
      [ ];

  # The options below `path` whose names speak of an address.
  addressOptions =
    path: tree:
    let
      inherit (builtins.tryEval tree) success value;
      data = builtins.tryEval (lib.deepSeq (literal value) (literal value));
    in
    if !success || lib.length path > 9 then
      [ ]
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.concatLists (lib.mapAttrsToList (key: addressOptions (path ++ [ key ])) value)
    else
      lib.optional
        ((lib.isString value || lib.isList value) && namesAddress (lib.last path) && data.success)
        {
          option = path;
          inherit (data) value;
        };
  namesAddress = key: builtins.match ".*(host|addr|bind|listen).*|ip" (lib.toLower key) != null;
  literal =
    value:
    if lib.isList value then
      map literal value
    else if lib.isAttrs value && !lib.isStringLike value then
      lib.mapAttrs (_: literal) (lib.filterAttrs (_: part: part != null && part != [ ]) value)
    else if lib.isString value then
      builtins.unsafeDiscardStringContext value
    else if lib.isInt value || lib.isBool value then
      value
    else
      throw "A help cannot repeat this value.";

  # Whether `services.<name>.<key>` is a current option of the module that defines the unit.
  has =
    key: name:
    let
      option = options.services.${name}.${key} or null;
      defines = { file, value }: lib.elem file option.declarations && value ? ${unit};
    in
    lib.isOption option
    && !lib.elem (option.visible or true) [
      false
      "transparent"
    ]
    && lib.any defines options.systemd.services.definitionsWithLocations;

  # `a-worker` reads the settings of `services.a` if it runs as that application's user.
  parts = lib.splitString "-" unit;
  prefixes = map (count: lib.concatStringsSep "-" (lib.take count parts)) (
    lib.range 1 (lib.length parts - 1)
  );
  user = config.systemd.services.${unit}.serviceConfig.User or null;
  isApplication = name: has "settings" name && user == (services.${name}.user or name);
  application = lib.findFirst isApplication null (lib.reverseList prefixes);

  own = key: path: lib.optionals (has key unit) (leaves path services.${unit}.${key});

  ownOptions = options.services.${unit} or { };
  ownKeys = isWanted: lib.filter (key: isWanted key && has key unit) (lib.attrNames ownOptions);

  # Such as `passwordFile` and `dataDir`, where the node does not leave them at their defaults.
  isChosenPath =
    key:
    builtins.match ".*(File|Dir|Directory|Location)" key != null
    && ownOptions.${key}.highestPrio or defaultPriority < defaultPriority;
  defaultPriority = (lib.mkOptionDefault null).priority;
  isListenKey = key: builtins.match "port|(listen|bind)(Address|Port|IP)" key != null;

  stated = facts.of unit;
in
{
  sharesConfiguration = false;
  addressOptions = [ ];
}
// (
  if stated.configuration != null then
    {
      configuration = leaves [ ] stated.configuration;
      addressOptions = addressOptions [ "services" ] stated.addressOptions;
    }
  else if application != null && !has "settings" unit then
    {
      configuration = leaves [ ] services.${application}.settings;
      sharesConfiguration = true;
    }
  else
    {
      configuration =
        own "settings" [ ]
        ++ leaves [ ] stated.moreConfiguration
        ++ lib.concatMap (key: own key [ key ]) (ownKeys (key: isListenKey key || isChosenPath key));
      addressOptions = lib.concatMap (
        key: addressOptions [ "services" unit key ] services.${unit}.${key}
      ) (ownKeys (key: key == "settings" || namesAddress key && !lib.hasInfix "Host" key));
    }
)
