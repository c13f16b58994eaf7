# An entry of NixOS's `assertions` that `pod-roles check` shows as a finding, with a code, a page
# and a place in the source:
#
#   assertions = [
#     (refuse config.system.etc.overlay.enable {
#       code = "unsupported-setting"; # One of `docs/findings`.
#       subject = "system.etc.overlay.enable";
#       message = "an overlay on /etc would hide the pod's resolv.conf";
#       help = "turn it off";
#       option = [ "system" "etc" "overlay" "enable" ]; # The finding points at its definition.
#     })
#   ];
isBroken:
{
  code,
  subject,
  message,
  help ? "",
  option ? [ ],
}:
{
  assertion = !isBroken;
  message = "pod-roles [${code}]: ${message}" + (if help == "" then "" else "\n  help: ${help}");
  refusal = {
    inherit
      code
      subject
      message
      help
      option
      ;
  };
}
