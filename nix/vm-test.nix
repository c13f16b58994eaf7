# A NixOS VM test that deploys a node to k3s, with OpenBao, and waits until all its pods are ready.
# See docs/nix.md.
{
  pkgs,
  # The node, as a NixOS module. The project's modules are added.
  node ? null,
  # In the place of `node`: a NixOS test, whose script then runs against the pods of its machines.
  test ? null,
  name ? "pod-roles-node",
  # A module for the machine that runs k3s: a database, say.
  machine ? { },
  # Python for the test driver, before the deployment: the place to write secrets.
  prepare ? "",
  # Python for the test driver, once the pods are ready.
  testScript ? "",
}:
let
  inherit (pkgs) lib;
  evaluated = import ./eval-node.nix {
    nixpkgs = pkgs.path;
    module = {
      imports = [
        node
        ./vm-test/test-cluster.nix
      ];
      nixpkgs.hostPlatform = pkgs.stdenv.hostPlatform.system;
    };
  };
  ofTest = import ./vm-test/nixos-test.nix {
    inherit pkgs test;
    module = ./vm-test/test-cluster.nix;
  };
  config = if test == null then evaluated.config else lib.head (lib.attrValues ofTest.nodes);
  inherit (config.fediversity.k8s) namespace openbao;
  bundle = pkgs.writeText "${name}.json" (import ./vm-test/bundle.nix config);
  boots = lib.any (pod: pod.kind == "systemd") (lib.attrValues config.system.build.podRoles.pods);
  level = if boots then "privileged" else config.fediversity.k8s.podSecurity;
  succeed = words: "machine.succeed(${builtins.toJSON (lib.escapeShellArgs words)})";

  deploy = ''
    machine.succeed("bash ${./vm-test/deploy.sh} ${bundle} >&2")
    try:
        machine.succeed("kubectl rollout status deployment --timeout 15m --selector app.kubernetes.io/managed-by=pod-roles >&2")
    except Exception:
        machine.execute("kubectl describe pods >&2; kubectl logs --all-containers --prefix --selector app.kubernetes.io/managed-by=pod-roles --tail 100 >&2")
        raise
  '';
  runTest = ''
    import pathlib
    import runpy
    driver_of = runpy.run_path("${./vm-test/pod_machine.py}")["driver_of"]
    try:
        driver_of(pathlib.Path("${ofTest}"), machine.execute, log).test_script()
    finally:
        machine.execute("kubectl logs --all-containers --prefix --selector app.kubernetes.io/managed-by=pod-roles --tail 100 >&2")
  '';
in
assert lib.assertMsg ((node == null) != (test == null)) "mkVmTest takes either `node` or `test`";
pkgs.testers.runNixOSTest {
  inherit name;

  nodes.machine = {
    imports = [
      ./vm-test/k3s.nix
      machine
    ];
    environment.variables = {
      BAO_ADDR = "http://127.0.0.1:8200";
      BAO_TOKEN = "root";
    };
    systemd.services.openbao = {
      wantedBy = [ "multi-user.target" ];
      serviceConfig.DynamicUser = true;
      environment.HOME = "/tmp";
      script = ''
        exec ${lib.getExe pkgs.openbao} server -dev -dev-root-token-id=root \
          -dev-no-store-token -dev-listen-address=0.0.0.0:8200
      '';
    };
  };

  testScript = ''
    ${import ./vm-test/await-k3s.nix}
    machine.wait_until_succeeds("bao secrets list")
    ${succeed [
      "bash"
      "${./vm-test/prepare-openbao.sh}"
      openbao.authPath
    ]}
    ${succeed [
      "kubectl"
      "config"
      "set-context"
      "--current"
      "--namespace=${namespace}"
    ]}
    machine.succeed("kubectl create namespace ${namespace} --dry-run=client --output yaml | kubectl apply -f -")
    machine.succeed("kubectl label namespace ${namespace} pod-security.kubernetes.io/enforce=${level}")
    ${prepare}
    ${if test == null then deploy else runTest}
    ${testScript}
  '';
}
