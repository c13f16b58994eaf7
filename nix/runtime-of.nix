# The runtime of `main` or of a role, given the settings `fediversity.k8s`.
k8s: pod:
let
  own = k8s.pods.${pod}.runtime or null;
in
if own == null then k8s.runtime else own
