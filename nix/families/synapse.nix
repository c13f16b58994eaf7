# Synapse. It scales by more workers with names of their own, and never by copies of one process.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) ifEnabled once;

  worker =
    name: _:
    lib.nameValuePair "matrix-synapse-worker-${name}" (
      once "Synapse assigns work to it by its `worker_name`, which each copy would have too"
    );
in
{
  fediversity.podRoles.facts = ifEnabled "matrix-synapse" (
    lib.mapAttrs' worker config.services.matrix-synapse.workers
    // {
      matrix-synapse = once "it is Synapse's main process, which writes the streams that its workers follow";
    }
  );
}
