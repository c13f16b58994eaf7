# The settings of the method. They are declared on every method, so that one node serves all.
{ lib, pkgs, ... }:
let
  inherit (lib) mkOption types;
  text =
    default: example: description:
    mkOption {
      type = types.nonEmptyStr;
      inherit default example description;
    };
  texts =
    example: description:
    mkOption {
      type = types.listOf types.nonEmptyStr;
      default = [ ];
      inherit example description;
    };
  quantities =
    description:
    mkOption {
      type = types.attrsOf types.str;
      default = { };
      example.memory = "512Mi";
      inherit description;
    };
  program =
    name: description:
    mkOption {
      type = types.package;
      default =
        pkgs.${if name == "pod-roles" then "buildPackages" else "pkgs"}.callPackage ../../nix/package.nix
          {
            crate = name;
          };
      defaultText = lib.literalMD "`${name}`, built from the source of these modules";
      inherit description;
    };
in
{
  options.fediversity.k8s = {
    namespace = text "default" "social" "The namespace of all objects.";
    clusterDomain = text "cluster.local" "k8s.example.org" "The DNS domain of the cluster.";
    registry =
      text "localhost" "registry.example.org/social"
        "What precedes `/<node>` in the references of the images.";
    imagePullSecrets = texts [ "registry" ] "The Secrets with which the kubelet pulls the images.";
    storage = {
      size = text "10Gi" "200Gi" "The size of the main pod's volume at `/var/lib`.";
      className = mkOption {
        type = types.nullOr types.str;
        default = null;
        example = "fast";
        description = "The storage class of that volume. `null` is the default class of the cluster.";
      };
    };
    resources = mkOption {
      type = types.attrsOf (
        types.submodule {
          options.requests = quantities "What the scheduler reserves.";
          options.limits = quantities "What the container may use at most.";
        }
      );
      default = { };
      example.main.requests.memory = "2Gi";
      description = "The resources of a pod's first container, by `main` or the name of a role.";
    };
    served = {
      ports = mkOption {
        type = types.attrsOf (types.submodule ./port.nix);
        default = { };
        example.https.port = 443;
        description = "The ports of the main pod, by name. They are on the Service `<node>`.";
      };
      sources = {
        cidrs = texts [
          "0.0.0.0/0"
        ] "The address ranges that may reach the served ports and the ports of the roles.";
        namespaces = texts [
          "ingress"
        ] "The namespaces whose pods may reach the served ports and the ports of the roles.";
      };
    };
    package = program "pod-roles" "The tool that builds the images and the manifests.";
    initPackage = program "pod-init" "The program that starts and probes each container.";
  };
}
