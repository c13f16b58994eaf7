# Daemons that start periodic jobs, or drain a mailbox or a directory, by themselves.
{ options, lib, ... }:
let
  inherit (import ./helpers.nix { inherit options lib; }) forEnabled once;

  beat = "it schedules jobs with Celery beat";
  huey = "it schedules jobs with Huey";

  # By the name of the module: its units, with the reasons.
  schedulers = {
    discourse.discourse = "it migrates its database at each start, and its Sidekiq schedules jobs";
    gitlab = {
      gitaly = "it is the one writer of the repositories on its disk";
      gitlab-sidekiq = "its Sidekiq serves every queue and schedules the periodic jobs";
    };
    lasuite-drive.lasuite-drive-beat = beat;
    linkding.linkding-background-tasks = huey;
    mailman.mailman = "it runs the queues of the lists, which are files with one master";
    n8n.n8n = "it starts the timed workflows";
    paperless = {
      paperless-consumer = "each copy would import each new document";
      paperless-scheduler = beat;
    };
    pdfding.pdfding-background = huey;
    peertube.peertube = "it schedules jobs, and keeps its live streams and its tracker in memory";
    weblate.weblate-celery = beat;
    zammad.zammad-worker = "it schedules jobs and fetches the mail";
  };
in
{
  fediversity.podRoles.facts = forEnabled schedulers (_: lib.mapAttrs (_: once));
}
