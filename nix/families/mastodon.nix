# Mastodon. The Sidekiq process that serves the queue `scheduler` starts the periodic jobs.
{
  config,
  options,
  lib,
  ...
}:
let
  inherit (import ./helpers.nix { inherit options lib; }) ifEnabled once scales;
  cfg = config.services.mastodon;

  sidekiq =
    name:
    { jobClasses, ... }:
    lib.nameValuePair "mastodon-sidekiq-${name}" (
      if jobClasses == [ ] then
        once "it serves every queue, and the queue `scheduler` starts the periodic jobs"
      else if lib.elem "scheduler" jobClasses then
        once "it serves the queue `scheduler`, which starts the periodic jobs"
      else
        scales
    );
  streaming = lib.genList (
    index: "mastodon-streaming-${toString (index + 1)}"
  ) cfg.streamingProcesses;
in
{
  fediversity.podRoles.facts = ifEnabled "mastodon" (
    lib.mapAttrs' sidekiq cfg.sidekiqProcesses
    // lib.genAttrs ([ "mastodon-web" ] ++ streaming) (_: scales)
  );
}
