# The entry of an image that holds the document of a pod: `Document` of `crates/pod-spec`.
{
  config,
  # An entry of `./pods.nix`.
  pod,
  # The part of the document that depends on the pod's kind.
  body,
  # Agents that run as units of the pod: results of `./agent.nix` by the unit's name.
  agents ? { },
}:
let
  names = import ./names.nix;
  sidecar = import ./agent.nix {
    inherit (config.fediversity) k8s;
    inherit (pod) secrets;
    account = pod.objectName;
  };
in
{
  path = "${names.DOCUMENTS}/${pod.name}.json";
  text = builtins.toJSON {
    pod = pod.name;
    ports = pod.awaitedPorts;
    exempt =
      if pod.kind == "service" then
        [ ]
      else
        config.fediversity.podRoles.readinessExempt
        ++ (if pod.companion or false then [ "${pod.service}-companion" ] else [ ]);
    agents = agents // (if pod.secrets == { } then { } else { ${names.AGENT} = sidecar; });
    links = pod.links.document;
    kind.${pod.kind} = body;
  };
}
