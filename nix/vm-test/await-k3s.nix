# The first lines of a test script for the machine of `k3s.nix`.
''
  machine.wait_for_unit("k3s.service")
  machine.wait_until_succeeds("kubectl --namespace kube-system rollout status deployment/coredns --timeout 10s")
''
