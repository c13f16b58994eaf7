# The Sidekiq process that serves the queue `scheduler` starts the periodic jobs.
import ./family.nix "mastodon" (
  {
    cfg,
    lib,
    once,
    scales,
    ...
  }:
  let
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
  lib.mapAttrs' sidekiq cfg.sidekiqProcesses
  // lib.genAttrs ([ "mastodon-web" ] ++ streaming) (_: scales)
)
