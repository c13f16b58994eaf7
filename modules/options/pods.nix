# The settings of single pods.
{ lib, ... }:
let
  inherit (lib) types;
  inherit (import ./helpers.nix lib)
    entries
    object
    optional
    required
    runtime
    textsByName
    withDefault
    ;
  count = types.ints.between 1 2147483647;

  amounts = {
    requests = textsByName { memory = "512Mi"; } "What the scheduler reserves.";
    limits = textsByName { memory = "512Mi"; } "What it may use at most.";
  };
  resources = amounts // {
    containers = entries amounts {
      postgresql.limits.memory = "4Gi";
    } "The resources of single containers, by name. Those of pod-roles, such as `openbao`, count too.";
  };

  autoscaler = types.submodule {
    options = {
      min = withDefault count 1 2 "The least number of pods.";
      max = required count 10 "The greatest number of pods.";
      cpuPercent = withDefault count 80 70 "The mean use of CPU to hold, in percent of the request.";
    };
  };

  health = types.submodule {
    options = {
      port =
        required (types.ints.between 1 65535) 80
          "A port of the pod. In a native pod, one of `localhost` works too.";
      path =
        withDefault types.str "/" "/status"
          "The path of the request. A status below 400 is a success.";
    };
  };

  toleration = types.submodule {
    options = {
      key = optional types.str "batch" "The key of the taint. `null` with `Exists` means any taint.";
      operator = optional (types.enum [
        "Equal"
        "Exists"
      ]) "Exists" "How to compare the value. `null` means `Equal`.";
      value = optional types.str "true" "The value of the taint.";
      effect = optional (types.enum [
        "NoExecute"
        "NoSchedule"
        "PreferNoSchedule"
      ]) "NoSchedule" "The effect of the taint. `null` means any.";
      tolerationSeconds =
        optional types.int 60
          "How long the pod stays on a host that gets a taint with `NoExecute`.";
    };
  };

  pod = {
    runtime = optional runtime "systemd" "Overrides `fediversity.k8s.runtime` for this pod.";
    autoscale =
      optional (types.either (types.enum [ "external" ]) autoscaler)
        {
          min = 2;
          max = 10;
          cpuPercent = 70;
        }
        "Scales a role by its use of CPU. `\"external\"` leaves its size to KEDA or to a person. With either, no apply resets the size.";
    health = optional health {
      port = 80;
      path = "/status";
    } "An HTTP check of the application. After three failures, 5 s apart, the pod is not ready.";
    nodeSelector = textsByName { pool = "batch"; } "The labels that a host must have to run the pod.";
    tolerations =
      withDefault (types.listOf toleration)
        [ ]
        [
          {
            key = "batch";
            operator = "Exists";
          }
        ]
        "The taints that the pod tolerates.";
    labels = textsByName { team = "mail"; } "Further labels of the pod and its Deployment.";
    annotations = textsByName {
      "example.org/owner" = "mail";
    } "Annotations of the pod and its Deployment.";
    patch =
      withDefault object { }
        {
          spec.template.spec.priorityClassName = "low";
        }
        "A strategic merge patch that kustomize applies to the Deployment. It may not change a selector, or weaken the pod's level of Pod Security.";
  };
in
{
  options.fediversity.k8s = {
    resources =
      entries resources
        {
          main.requests.memory = "2Gi";
        }
        "The resources of a pod, by `main` or the name of a role. Its containers share them. A device goes to its first daemon.";
    pods = entries pod {
      worker.runtime = "systemd";
    } "The settings of a pod, by `main` or the name of a role.";
    extraObjects =
      withDefault (types.listOf object)
        [ ]
        [
          {
            apiVersion = "v1";
            kind = "ConfigMap";
            metadata.name = "notes";
          }
        ]
        "Further Kubernetes objects. They get the node's namespace and labels. One that leaves this list is pruned only if its kind is known to hold no data.";
  };
}
