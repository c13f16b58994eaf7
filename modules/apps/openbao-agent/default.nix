# Secrets from OpenBao for the units in the pods of the node's image.
{
  config,
  lib,
  pkgs,
  utils,
  ...
}:
let
  inherit (lib) mkOption types;
  inherit (config.fediversity) k8s;
  names = import ../../../nix/model/names.nix;
  inPods = config.fediversity.podRoles.method == "k8s";
  agents = lib.filterAttrs (_: agent: inPods && agent.secrets != { }) config.fediversity.openbaoAgent;
  forAgents = define: lib.mkMerge (lib.mapAttrsToList define agents);

  unitOf = name: "openbao-agent-${name}";
  filesOf = agent: map (secret: "${agent.directory}/${secret}") (lib.attrNames agent.secrets);

  agentType =
    { name, ... }:
    {
      options = {
        secrets = mkOption {
          type = types.attrsOf (types.submodule ../../options/secret.nix);
          default = { };
          example.password = {
            path = "kv/data/mail";
            field = "password";
            restart = true;
          };
          description = "The secrets, by the name of their file in `directory`, in the forms of a role's secrets. `restart` restarts `units`.";
        };
        units = mkOption {
          type = types.listOf types.str;
          default = [ ];
          example = [ "nginx" ];
          description = "The names of `systemd.services` that may read the files, and that start once all files exist.";
        };
        shared = mkOption {
          type = types.bool;
          default = true;
          example = false;
          description = "Whether the agent runs in every pod of the node's image. Otherwise only the main pod has the files.";
        };
        directory = mkOption {
          type = types.str;
          readOnly = true;
          default = if inPods then "/run/${unitOf name}/secrets" else "/run/secrets/${name}";
          defaultText = lib.literalMD "`/run/openbao-agent-<name>/secrets` in pods, and `/run/secrets/<name>` on a machine";
          description = "Where the files are. No agent runs on a machine: put the files there yourself.";
        };
        tokenFile = mkOption {
          type = types.str;
          readOnly = true;
          default = if inPods then "/run/${unitOf name}/state/token" else "/run/secrets/${name}/token";
          defaultText = lib.literalMD "`/run/openbao-agent-<name>/state/token` in pods, and `/run/secrets/<name>/token` on a machine";
          description = "The agent's token, which only root reads. `fediversity.k8s.openbao.nodePolicy` says what it may do.";
        };
      };
    };

  # Part of the type of each unit, so that a wrong name in `units` makes no unit.
  reader =
    { name, ... }:
    let
      own = map unitOf (lib.attrNames (lib.filterAttrs (_: agent: lib.elem name agent.units) agents));
      services = map (unit: "${unit}.service") own;
    in
    {
      config = lib.mkIf (own != [ ]) {
        wants = services;
        after = services;
        serviceConfig.SupplementaryGroups = own;
      };
    };

  agentUnit = name: agent: {
    description = "OpenBao agent for ${name}";
    wantedBy = [ "multi-user.target" ];
    after = [ "network.target" ];
    startLimitIntervalSec = 0;
    serviceConfig = {
      ExecStartPre = "${pkgs.coreutils}/bin/mkdir --parents --mode=0700 ${dirOf agent.tokenFile}";
      ExecStart = utils.escapeSystemdExecArgs [
        names.POD_INIT
        "secrets"
        "--agent"
        (unitOf name)
        "--directory"
        agent.directory
        "--state"
        (dirOf agent.tokenFile)
        "--token-file"
        agent.tokenFile
      ];
      ExecStartPost = utils.escapeSystemdExecArgs (
        [
          names.POD_INIT
          "exists"
          "--wait"
        ]
        ++ filesOf agent
      );
      TimeoutStartSec = "infinity";
      Restart = "always";
      RestartSec = 2;
      # The readers keep waiting while the agent starts again.
      RestartMode = "direct";
      Group = unitOf name;
      RuntimeDirectory = lib.removePrefix "/run/" agent.directory;
      RuntimeDirectoryMode = "0750";
      RuntimeDirectoryPreserve = true;
    };
  };

  watchedFiles =
    agent: filesOf (agent // { secrets = lib.filterAttrs (_: secret: secret.restart) agent.secrets; });
  restarts = agent: watchedFiles agent != [ ] && agent.units != [ ];

  restartUnit = name: agent: {
    description = "Restart of the readers of new secrets for ${name}";
    serviceConfig = {
      Type = "oneshot";
      # Secrets that change together cause one restart.
      ExecStartPre = "${pkgs.coreutils}/bin/sleep 2";
      ExecStart = utils.escapeSystemdExecArgs (
        [
          "${config.systemd.package}/bin/systemctl"
          "try-restart"
          "--no-block"
        ]
        ++ map (unit: "${unit}.service") (lib.unique agent.units)
      );
    };
  };

  # It starts after the agent, so that the first values restart nothing.
  watchUnit = name: agent: {
    wantedBy = [ "${unitOf name}.service" ];
    after = [ "${unitOf name}.service" ];
    unitConfig.DefaultDependencies = false;
    pathConfig.PathChanged = watchedFiles agent;
  };
in
{
  key = "pod-roles/apps/openbao-agent";
  imports = [ ../../pod-roles.nix ];

  options = {
    fediversity.openbaoAgent = mkOption {
      type = types.attrsOf (types.submodule agentType);
      default = { };
      example.mail = {
        units = [ "mailer" ];
        secrets.password = {
          path = "kv/data/mail";
          field = "password";
        };
      };
      description = "Agents that write secrets for the units in the pods of the node's image. Each set of readers has its own.";
    };
    systemd.services = mkOption { type = types.attrsOf (types.submodule reader); };
  };

  config = {
    assertions = forAgents (import ./refusals.nix { inherit config lib; });
    fediversity = {
      k8s.agentUnits = forAgents (
        name: agent: {
          ${unitOf name} = import ../../../nix/image/agent.nix {
            inherit k8s;
            inherit (agent) secrets;
            account = config.networking.hostName;
          };
        }
      );
      podRoles =
        let
          listed =
            shared:
            forAgents (
              name: agent:
              lib.optionals (agent.shared == shared) (
                [ (unitOf name) ] ++ lib.optional (restarts agent) "${unitOf name}-restart"
              )
            );
        in
        {
          sharedUnits = listed true;
          mainUnits = listed false;
        };
      k8s.openbao.nodePolicy = forAgents (
        _: agent:
        lib.mkMerge (
          lib.mapAttrsToList (_: secret: {
            ${secret.path} = [ (if secret.parameters == { } then "read" else "update") ];
          }) agent.secrets
        )
      );
    };
    users.groups = forAgents (name: _: { ${unitOf name} = { }; });
    systemd.services = forAgents (
      name: agent: {
        ${unitOf name} = agentUnit name agent;
        "${unitOf name}-restart" = lib.mkIf (restarts agent) (restartUnit name agent);
      }
    );
    systemd.paths = forAgents (
      name: agent: { "${unitOf name}-restart" = lib.mkIf (restarts agent) (watchUnit name agent); }
    );
  };
}
