# The settings of single pods.
{ lib, ... }:
let
  inherit (import ./helpers.nix lib)
    entries
    optional
    runtime
    textsByName
    ;
  resources = {
    requests = textsByName { memory = "512Mi"; } "What the scheduler reserves.";
    limits = textsByName { memory = "512Mi"; } "What the container may use at most.";
  };
in
{
  options.fediversity.k8s = {
    resources = entries resources {
      main.requests.memory = "2Gi";
    } "The resources of a pod's first container, by `main` or the name of a role.";
    pods = entries {
      runtime = optional runtime "systemd" "Overrides `fediversity.k8s.runtime` for this pod.";
    } { worker.runtime = "systemd"; } "The settings of a pod, by `main` or the name of a role.";
  };
}
