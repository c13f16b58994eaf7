# All that pod-roles works out about one node. Each part is a file, which takes the other parts as
# its arguments, and is computed at most once. The modules get the result as `podRolesModel`.
#
# No part reads the toplevel or the assertions, since the assertions read these parts.
node:
node.lib.fix (
  model:
  node
  // {
    names = import ./names.nix;
    hasPlatformName = import ./platform.nix;
    placement = import ./placement.nix model.request;
  }
  // builtins.mapAttrs (_: file: import file model) {
    # Helpers that know nothing of the node.
    text = ./text.nix;
    words = ./words.nix;
    syntax = ./syntax.nix;

    # What the node's options say.
    origins = ./origins.nix;
    request = ./request.nix;
    services = ./services.nix;
    shippedServices = ./shipped-services.nix;
    facts = ./facts.nix;
    accounts = ./accounts.nix;
    mounts = ./mounts.nix;
    tmpfiles = ./tmpfiles.nix;
    routes = ./routes.nix;

    # The units, and what each reads and writes.
    configurationOf = ./configuration.nix;
    definitions = ./definitions.nix;
    units = ./units.nix;
    readers = ./readers.nix;
    lasting = ./lasting.nix;

    # The pods, and what each of them gets.
    pods = ./pods.nix;
    encrypted = ./files/encrypted.nix;
    volumesOf = ./files/volumes.nix;
    files = ./files;
    bootedOf = ./files/booted.nix;
    bridges = ./links/bridges.nix;
    external = ./links/external.nix;
    order = ./links/order.nix;
    links = ./links;
    nativeOf = ./native;
  }
)
