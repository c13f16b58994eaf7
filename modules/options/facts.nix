# What the definition of a unit cannot tell. The files of `nix/families` set these options.
{ lib, ... }:
let
  inherit (lib) mkOption types;
  internal =
    type: default: description:
    mkOption {
      inherit type default description;
      internal = true;
    };

  facts.options = {
    runsOnce = mkOption {
      type = types.nullOr (types.either types.nonEmptyStr (types.enum [ false ]));
      default = null;
      example = "it schedules jobs";
      description = "Why only one copy of the unit may run, or `false` if several are fine. `null` means that it is not known.";
    };
    ports = mkOption {
      type = types.listOf (types.ints.between 1 65535);
      default = [ ];
      example = [ 8096 ];
      description = "The TCP ports at which the unit listens, though nothing in its definition says so.";
    };
    uses = mkOption {
      type = types.listOf types.str;
      default = [ ];
      example = [ "postgresql" ];
      description = "The names of `systemd.services` of which the unit is a client.";
    };

    ownData = internal (types.nullOr (
      types.submodule ownData
    )) null "The database that it keeps in files.";
    user =
      internal (types.nullOr types.str) null
        "The user of its workers, if that is not its `User=`.";
    group =
      internal (types.nullOr types.str) null
        "The group of its workers, if that is not its `Group=`.";
    clients =
      internal (types.listOf types.str) [ ]
        "The users that its own settings admit, or after which they name a database.";
    replacement =
      internal types.raw { }
        "How a server outside the node takes its place. `nix/model/links/external.nix` lists the fields.";
    servesWeb =
      internal types.bool false
        "Whether it serves the ports 80 and 443, if nothing else is known of them.";
    runsApplications =
      internal types.bool false
        "Whether it runs programs whose settings evaluation cannot see.";
    sessionDirectory =
      internal (types.nullOr types.str) null
        "Where it keeps logins, which each of its pods must know.";
    hostKeys =
      internal (types.listOf types.str) [ ]
        "The keys by which clients know it. It makes those that are missing.";
    checksPasswords =
      internal types.bool false
        "Whether it checks the passwords of the node's users itself, and not through PAM.";
    startsShells =
      internal types.bool false
        "Whether it runs the commands of users, which count on the programs of the whole system.";
    runsWithoutBus =
      internal types.bool false
        "Whether it works with no system bus, although its module registers it there.";
    writes =
      internal (types.attrsOf types.str) { }
        "The directories that it writes for the node's users, each with a mode, a user and a group.";
    forMachine =
      internal (types.nullOr types.str) null
        "Why it belongs to the machine and to no pod, as a clause that follows \"because\".";
    servesSsh =
      internal (types.listOf types.str) [ ]
        "The directories that its clients reach through the node's SSH server.";
    roots =
      internal (types.listOf types.str) [ ]
        "Texts that name the directories of the store which it serves, and which may link elsewhere.";
    sites =
      internal (types.listOf types.raw) [ ]
        "Its virtual hosts: `VirtualHost` of `src/node/facts.rs`.";
    container =
      internal types.raw null
        "The container of another image that it stands for: `ForeignContainer` of `src/node/facts.rs`.";
    metrics = internal types.raw null "The `port` and `path` at which Prometheus can read it.";
    nativeSettings =
      internal (types.listOf types.str) [ ]
        "Lines that its section `[Service]` gains in a native pod.";
    configuration =
      internal types.raw null
        "The settings of its configuration file, as nested sets and lists.";
    moreConfiguration =
      internal types.raw { }
        "Settings in the same form, beside those that the conventions of NixOS's modules reveal.";
    addressOptions =
      internal types.raw { }
        "The part of `services` that says where it listens, beside `configuration`.";
    inNativePod = internal types.raw (
      _: { }
    ) "From the text of the unit to the changes that `nix/model/native/services.nix` takes.";
  };

  ownData.options = {
    directories =
      internal (types.listOf types.str) [ ]
        "The directories of its data, beside its `StateDirectory=`.";
    isServer =
      internal types.bool false
        "Whether all of its files are that data, which others reach only through the unit.";
  };

  decrypter.options = {
    option = internal types.str "" "The first name of the tool's options.";
    identities =
      internal (types.listOf types.str) [ ]
        "The private keys, of which one must decrypt. The likeliest comes first.";
    secrets =
      internal types.raw [ ]
        "Each has a `path`, `owner`, `group`, `mode`, `content`, `restart`, and the `units` that it is for.";
    steps = internal types.str "" "A pattern for the names of its units and activation scripts.";
    installers =
      internal (types.listOf types.str) [ ]
        "The full names of the units that write the secrets where NixOS boots.";
    nativeRefusals = internal types.raw [ ] "The assertions that apply if a native pod decrypts.";
  };
in
{
  options.fediversity.podRoles = {
    facts = mkOption {
      type = types.attrsOf (types.submodule facts);
      default = { };
      example.my-app.runsOnce = "it schedules jobs";
      description = "What the definition of a unit cannot tell, by its name in `systemd.services`. pod-roles sets defaults for the NixOS modules that it knows.";
    };
    machineNetworks =
      internal (types.listOf types.str) [ ]
        "The ranges of addresses, and the endings of names such as `.vpn`, that only the machine reaches.";
    decrypters = internal (types.attrsOf (
      types.submodule decrypter
    )) { } "The tools that decrypt the node's secrets, by name.";
  };
}
