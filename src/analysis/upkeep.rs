//! Recognises by its commands a unit that looks after the machine: it updates, restarts or tunes it.

use pod_spec::names::MACHINE_TOOLS;

use super::programs::PROGRAMS;
use super::{Member, is_below, shell};

/// The trees of the kernel and of the machine's own system.
const KERNEL: [&str; 2] = ["/proc/sys", "/sys"];
const ROOT: [&str; 6] = ["/bin", "/boot", "/lib", "/lib64", "/sbin", "/usr"];
const GENERATIONS: [&str; 3] = [
    "/nix/var/nix/profiles",
    "/run/booted-system",
    "/run/current-system",
];

/// What the unit does to the machine. It completes "…, because ".
pub fn of(member: &Member) -> Option<String> {
    let footprint = &member.footprint;
    let mut programs = footprint
        .commands
        .iter()
        .filter_map(|it| shell::program(it));
    let by_command = programs.find_map(|(name, arguments)| {
        let of_job = || of_job(name, arguments).filter(|_| member.is_job);
        of_any(name, arguments).or_else(of_job)
    });
    let mut created = footprint.creates.iter().filter(|_| member.is_job);
    let in_root = created.find(|path| ROOT.iter().any(|it| is_below(path, it)));
    by_command.or(in_root.map(|path| format!("it writes {path}, a part of the machine's system")))
}

fn of_any(name: &str, arguments: &[String]) -> Option<String> {
    let any = |test: fn(&str) -> bool| arguments.iter().any(|it| test(it));
    let effect = match name {
        "systemctl"
            if any(|it| ["halt", "kexec", "poweroff", "reboot", "suspend"].contains(&it)) =>
        {
            "restarts or halts the machine"
        }
        "sysctl" if any(|it| it.contains('=') || ["-p", "--system"].contains(&it)) => {
            "changes a setting of the kernel"
        }
        _ => {
            PROGRAMS
                .machine_commands
                .iter()
                .find(|it| it.1.contains(&name))?
                .0
        }
    };
    Some(format!("it {effect} with `{name}`"))
}

fn of_job(name: &str, arguments: &[String]) -> Option<String> {
    let mut known = PROGRAMS.machine_commands_of_jobs.iter();
    if let Some((effect, _)) = known.find(|it| it.1.contains(&name)) {
        return Some(format!("it {effect} with `{name}`"));
    }
    // The wrappers of some applications call `systemd-run`, but only when a person runs them.
    if MACHINE_TOOLS.contains(&name) && name != "systemd-run" {
        return Some(format!("it asks the machine's systemd with `{name}`"));
    }
    arguments.iter().find_map(|path| {
        let is_in = |trees: &[&str]| trees.iter().any(|it| is_below(path, it));
        // A pod has the programs of the system, and stand-ins for those of systemd.
        let is_program = is_in(&["/run/current-system/sw", "/run/current-system/systemd"]);
        match name {
            ">" | "tee" if is_in(&KERNEL) => Some(format!("it writes to the kernel's {path}")),
            _ if is_in(&GENERATIONS) && !is_program => {
                Some(format!("it reads the machine's {path}"))
            }
            _ => None,
        }
    })
}

/// Whether its name or its programs tell that it makes a backup.
pub fn is_backup(member: &Member) -> bool {
    let programs = member.footprint.commands.iter();
    let programs = programs.filter_map(|it| Some(shell::program(it)?.0));
    let mut names = programs.chain([member.name]);
    names.any(|name| {
        PROGRAMS
            .backup_words
            .iter()
            .any(|it| name.to_lowercase().contains(it))
    })
}
