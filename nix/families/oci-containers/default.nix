# `virtualisation.oci-containers`. In a native pod each is a container of its own image. Its unit stays,
# to carry its place in the lists, its directories, its files of variables and its published ports.
{
  config,
  lib,
  pkgs,
  podRolesModel,
  ...
}:
let
  inherit (config.fediversity) k8s podRoles;
  inherit (config.virtualisation.oci-containers) backend;
  inherit (podRolesModel) names placement syntax;
  force = lib.mkOverride 49.5;
  quoted = word: builtins.toJSON (syntax.escape word);

  containers = lib.mapAttrsToList (import ./read.nix podRolesModel) config.virtualisation.oci-containers.containers;
  isInPod =
    it:
    let
      pod = lib.defaultTo names.MAIN (placement.podOf it.unit);
    in
    podRoles.method == "k8s"
    && it.obstacle == null
    && pod != placement.noPod
    && import ../../model/runtime-of.nix k8s pod == "native";
  inPods = lib.filter isInPod containers;

  # The cluster pulls the image, and a pod has one network.
  engine = pkgs.writeShellScriptBin backend ''
    case $1 in pull | login | rm | network | volume) exit 0 ;; esac
    echo "${backend} $1: a pod has no ${backend}" >&2
    exit 1
  '';

  unitOf =
    it:
    let
      inherit (config.systemd.services.${it.unit}) preStart postStart;
      step = name: text: lib.optional (text != "") "+${pkgs.writeShellScript name "set -e\n${text}"}";
      files = lib.imap0 (at: file: "variables-${toString at}:${file}") it.environmentFiles;
      arguments =
        map (port: "--listen=${port.address}:${toString port.outer}/${toString port.port}") it.tcpPorts
        ++ lib.optional (
          files != [ ]
        ) "--secret=${config.networking.hostName}.variables-${it.container.name}"
        ++ [ "--namespace=${k8s.namespace}" ];
    in
    lib.mapAttrs (_: force) {
      script = "";
      preStop = "";
      postStop = "";
      path = [
        engine
        pkgs.coreutils
        pkgs.findutils
        pkgs.gnugrep
        pkgs.gnused
      ];
      serviceConfig = {
        Type = "notify";
        DynamicUser = true;
        X-OnlyAUser = true;
        Restart = "on-failure";
        TimeoutStartSec = "infinity";
        TimeoutStopSec = it.stopSeconds;
        ExecStartPre = step "pre-start" preStart;
        ExecStart = toString ([ "${names.POD_INIT} container" ] ++ arguments);
        ExecStartPost = step "post-start" postStart;
        LoadCredential = map syntax.escape files;
        PassEnvironment = "KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT";
        BindPaths = binds false it;
        BindReadOnlyPaths = binds true it;
      };
    };
  binds =
    isReadOnly: it:
    map (mount: quoted "${mount.source}:${names.FOREIGN_MOUNTS}${mount.target}") (
      lib.filter (mount: mount.isReadOnly == isReadOnly) it.mounts
    );

  factsOf = it: {
    forMachine = it.obstacle;
    ports = lib.catAttrs "outer" it.tcpPorts;
    container = if isInPod it then it.container else null;
    moreConfiguration = it.connections;
  };
  byUnit = describe: lib.listToAttrs (map (it: lib.nameValuePair it.unit (describe it)) containers);

  needsRoot =
    it:
    import ../../refuse.nix (k8s.podSecurity == "restricted" && lib.defaultTo 0 it.container.uid == 0) {
      code = "needs-root";
      subject = it.unit;
      message = "the container `${it.container.name}` may run as root, which \"restricted\" forbids";
      help = "give it a `user` by number, or allow root with `fediversity.k8s.podSecurity = \"baseline\";`";
    };
in
{
  fediversity.podRoles.facts = lib.mkIf (containers != [ ]) (byUnit factsOf);
  systemd = {
    services = byUnit (it: lib.mkIf (isInPod it) (unitOf it));
    # The image chooses its user, so a new directory is open to any. It lies in the pod's own volume.
    tmpfiles.rules = lib.mkAfter (
      map (it: "d ${quoted it.source} :0777 - -") (
        lib.filter (it: it.isDirectory) (lib.concatMap (it: it.mounts) inPods)
      )
    );
  };
  assertions = map needsRoot inPods;
}
