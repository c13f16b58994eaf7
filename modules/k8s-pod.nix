# Runs the node as Kubernetes pods.
{
  # A node that imports another copy of this module still gets it once.
  key = "pod-roles/k8s-pod";
  imports = [
    ./pod-roles.nix
    ./k8s/activation.nix
    ./k8s/companion.nix
    ./k8s/container.nix
    ./k8s/files.nix
    ./k8s/gates.nix
    ./k8s/links.nix
    ./k8s/mounts.nix
    ./k8s/native-images.nix
    ./k8s/node-image.nix
    ./k8s/outputs.nix
  ];
  fediversity.podRoles.method = "k8s";
}
