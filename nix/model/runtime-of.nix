# The runtime that the settings `fediversity.k8s` choose for `main` or for a role.
k8s: pod:
let
  own = k8s.pods.${pod}.runtime or null;
in
if own == null then k8s.runtime else own
