//! Real Linux-PAM, `su`, `runuser` and `sudo` on the /etc of a native pod's image.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::common::{Run, assert_has, nix_eval};

/// The files that the image has as text. The node turns its PAM services off.
static FILES: LazyLock<Value> = LazyLock::new(|| {
    let expression = "let
        node = import ./nix/eval-node.nix { module = { lib, ... }: {
          imports = [ ./tests/data/native/logins.nix ];
          security.pam.services.sshd.enable = lib.mkForce false;
          security.pam.services.dovecot2.enable = lib.mkForce false;
        }; };
      in builtins.filter (it: it ? text) node.config.system.build.podRoles.images.main.settings.contents";
    nix_eval(expression).exits(0).json()
});

/// Runs a script as root, in namespaces of its own whose /etc is the image's.
///
/// The test adds the PAM service `shadow`, which reads /etc/shadow as a daemon does without PAM.
fn in_pod(script: &str) -> Run {
    let root = tempfile::tempdir().unwrap();
    for file in FILES.as_array().unwrap() {
        let path = root.path().join(&file["path"].as_str().unwrap()[1..]);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, file["text"].as_str().unwrap()).unwrap();
        let mode = u32::from_str_radix(file["mode"].as_str().unwrap_or("644"), 8).unwrap();
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    let shadow = "auth required pam_unix.so nullok nodelay\naccount required pam_unix.so\n";
    fs::write(root.path().join("etc/pam.d/shadow"), shadow).unwrap();
    let shell = "mount -t tmpfs tmpfs /run && mkdir -p /run/current-system/sw/bin \
        && ln -s /bin/bash /run/current-system/sw/bin";
    let script = format!("{shell} && mount --bind etc /etc && cd / || exit 99\n{script}");
    let mut unshare = Command::new("unshare");
    unshare.args(["--mount", "--net", "sh", "-c", &script]);
    Run::of(unshare.current_dir(&root).env("PATH", "/usr/bin:/usr/sbin"))
}

const AS_ALICE: &str = "setpriv --reuid alice --regid users --clear-groups";

/// pamtester exits with 1 also when it cannot start, so the reason counts too.
#[track_caller]
fn assert_refused(script: &str, reason: &str) {
    assert_has(&in_pod(script).exits(1).stderr, reason);
}

#[test]
#[ignore = "cluster tier"]
fn a_service_that_the_image_does_not_provide_admits_nobody() {
    for service in ["sshd", "dovecot", "dovecot2", "login", "made-up"] {
        for (operation, reason) in [
            ("authenticate", "Authentication failure"),
            ("acct_mgmt", "Authentication failure"),
            ("open_session", "Cannot make/remove an entry"),
            ("chauthtok", "Authentication token manipulation error"),
        ] {
            for user in ["alice", "root"] {
                let script = format!("echo wrong | pamtester {service} {user} {operation}");
                assert_refused(&script, reason);
            }
        }
    }
}

#[test]
#[ignore = "cluster tier"]
fn root_runs_a_command_as_another_user() {
    for command in [
        "runuser -u alice -- id -un",
        "runuser -l alice -c 'id -un'",
        "su alice -c 'id -un'",
        "su - alice -c 'id -un'",
        "sudo -u alice id -un",
        "sudo -i -u alice id -un",
    ] {
        assert_eq!(in_pod(command).exits(0).stdout, "alice\n", "{command}");
    }
}

#[test]
#[ignore = "cluster tier"]
fn no_other_user_does() {
    for (command, reason) in [
        ("su root -c id", "Authentication failure"),
        ("su - blank -c id", "Authentication failure"),
        ("runuser -u root id", "may not be used by non-root users"),
        ("sudo -S id", "incorrect password"),
    ] {
        assert_refused(&format!("echo right | {AS_ALICE} {command}"), reason);
    }
    for service in ["su", "su-l", "runuser", "runuser-l", "sudo", "sudo-i"] {
        for operation in ["authenticate", "acct_mgmt"] {
            let script = format!("{AS_ALICE} pamtester {service} root {operation}");
            assert_refused(&script, "Authentication failure");
        }
    }
}

#[test]
#[ignore = "cluster tier"]
fn a_daemon_that_borrows_the_service_of_sudo_or_runuser_admits_nobody() {
    for service in ["runuser", "runuser-l", "sudo", "sudo-i"] {
        let script = format!("echo wrong | pamtester {service} alice authenticate");
        assert_refused(&script, "Authentication failure");
    }
}

#[test]
#[ignore = "cluster tier"]
fn shadow_has_no_password_and_tells_who_is_locked_out() {
    for (user, password) in [("alice", "wrong"), ("blank", ""), ("root", "")] {
        let script = format!("echo {password} | pamtester shadow {user} authenticate");
        assert_refused(&script, "Authentication failure");
    }
    in_pod("pamtester shadow alice acct_mgmt && pamtester shadow lasting acct_mgmt").exits(0);
    assert_refused("pamtester shadow expired acct_mgmt", "account has expired");

    let days = |date| {
        let run = in_pod(&format!("echo $(($(date -u -d {date} +%s) / 86400))"));
        run.exits(0).stdout.trim().to_owned()
    };
    let (past, future) = (days("2024-02-29"), days("2400-01-08"));
    let entries = in_pod(&format!("{AS_ALICE} getent shadow locked expired lasting"));
    assert_eq!(
        entries.exits(0).stdout,
        format!("locked:!:1::::::\nexpired:*:1:::::{past}:\nlasting:*:1:::::{future}:\n")
    );
}

#[test]
#[ignore = "cluster tier"]
fn a_shell_that_confines_its_user_is_not_replaced() {
    for (user, shell) in [("confined", "/bin/git-shell"), ("daemon", "/bin/nologin")] {
        // Neither program is on this machine, so `su` names what it would have run.
        let run = in_pod(&format!("su {user} -c id")).exits(127);
        assert_has(&run.stderr, shell);
    }
}
