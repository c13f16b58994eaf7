# The constants of `runtime/pod-spec/src/names.rs` that Nix needs. They are explained there, and a
# test holds the two files together.
{
  ACTIVATED = "/run/pod-roles/activated";
  AGENT = "openbao";
  AUTHORITY_KEY = "ca.crt";
  BRIDGES = "/pod-bridges";
  BRIDGE_SECRETS = "/pod-bridge-secrets";
  DOCUMENTS = "/pod-roles";
  ETC = "/pod-etc";
  FOREIGN_MOUNTS = "/pod-mounts";
  MACHINE_TOOLS = [
    "busctl"
    "hostnamectl"
    "journalctl"
    "loginctl"
    "machinectl"
    "networkctl"
    "resolvectl"
    "systemd-ask-password"
    "systemd-mount"
    "systemd-nspawn"
    "systemd-run"
    "timedatectl"
    "udevadm"
  ];
  MAIN = "main";
  MARKS = "/run/pod-roles";
  ORDER_PORT = 61000;
  OUTSIDE_STATE = ".pod-roles.root";
  POD_INIT = "/bin/pod-init";
  POD_VARIABLE = "POD_ROLE";
  SECRETS = "/run/secrets";
  SECRET_KEYS = "/run/pod-secrets";
  STATE = "/var/lib";
  SYSTEMD_TOOLS = [
    "systemctl"
    "systemd-cat"
    "systemd-creds"
    "systemd-escape"
    "systemd-inhibit"
    "systemd-notify"
    "systemd-tmpfiles"
  ];
  UNREAD_COMMAND = "[Service]\nExecStart=/bin/false\n";
}
