# A test machine with a one-node k3s, which needs no network, and the tools of the two scripts.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  sharedVolumes = lib.genList (number: "shared-volume-${toString number}") 16;
in
{
  systemd.tmpfiles.rules = map (name: "d /var/lib/${name} 0777") sharedVolumes;

  services.k3s = {
    enable = true;
    # CoreDNS stays, and local-storage gives the main pod its volume.
    disable = [
      "metrics-server"
      "servicelb"
      "traefik"
    ];
    images = [ config.services.k3s.package.airgap-images ];
    # local-storage makes no volume with ReadWriteMany, so such claims take these.
    manifests.shared-volumes.content = map (name: {
      apiVersion = "v1";
      kind = "PersistentVolume";
      metadata = { inherit name; };
      spec = {
        storageClassName = "local-path";
        capacity.storage = "1Pi";
        accessModes = [ "ReadWriteMany" ];
        hostPath.path = "/var/lib/${name}";
      };
    }) sharedVolumes;
    extraKubeletConfig = {
      # An imported image cannot be pulled again.
      imageGCHighThresholdPercent = 100;
      featureGates.KubeletCrashLoopBackOffMax = true;
      crashLoopBackOff.maxContainerRestartPeriod = "3s";
    };
  };

  # Pods reach the API server and the test's servers at this machine.
  networking.firewall.enable = false;
  _module.args.hostAddress = import ./host-address.nix;

  environment = {
    systemPackages = [
      pkgs.jq
      pkgs.openbao
    ];
    variables.KUBECONFIG = "/etc/rancher/k3s/k3s.yaml";
  };

  virtualisation = {
    cores = lib.mkDefault 4;
    memorySize = lib.mkDefault 6144;
    diskSize = lib.mkDefault 32768;
  };
}
