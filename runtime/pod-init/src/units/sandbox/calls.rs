//! What each setting means for system calls. The errors are those that systemd gives.

use nix::libc;
use pod_spec::native::Confinement;
use seccompiler::BpfProgram;
use systemd_unit::{Sandbox, Verdict};

use super::filter::{self, Argument, Rule};

const REFUSE: Verdict = Verdict::Fail("EPERM");
/// For a call whose arguments a filter cannot see. The C library then takes an older one.
const ABSENT: Verdict = Verdict::Fail("ENOSYS");

/// In the order of their numbers.
const FAMILIES: &str = "UNSPEC UNIX INET AX25 IPX APPLETALK NETROM BRIDGE ATMPVC X25 INET6 ROSE \
    DECnet NETBEUI SECURITY KEY NETLINK PACKET ASH ECONET ATMSVC RDS SNA IRDA PPPOX WANPIPE LLC IB \
    MPLS CAN TIPC BLUETOOTH IUCV RXRPC ISDN PHONET IEEE802154 CAIF ALG NFC VSOCK KCM QIPCRTR SMC \
    XDP MCTP";
const NAMESPACES: [(&str, u32); 8] = [
    ("time", 0x80),
    ("mnt", 0x2_0000),
    ("cgroup", 0x200_0000),
    ("uts", 0x400_0000),
    ("ipc", 0x800_0000),
    ("user", 0x1000_0000),
    ("pid", 0x2000_0000),
    ("net", 0x4000_0000),
];

/// `None` if every call is allowed. A unit that is offline gets no IP socket, unless it `asks` the
/// runner for them.
pub fn filter(confinement: &Confinement, asks: bool) -> Option<BpfProgram> {
    let sandbox = &confinement.sandbox;
    let (verdicts, others) = sandbox.system_calls.verdicts();
    let listed = verdicts
        .into_iter()
        .map(|(call, verdict)| Rule(call, vec![], verdict));
    let (allowed, mut rules): (Vec<_>, Vec<_>) = listed.partition(|it| it.2 == Verdict::Allow);
    rules.extend(sockets(confinement, asks));
    rules.extend(namespaces(sandbox));
    if sandbox.restrict_suid_sgid {
        rules.extend(modes(confinement.is_restricted));
    }
    if sandbox.restrict_realtime {
        let ordinary = [0, 3, 5].map(|policy| Argument::IsNot(1, policy));
        rules.push(Rule("sched_setscheduler", ordinary.into(), REFUSE));
    }
    if sandbox.deny_write_execute {
        const WRITE: u32 = 2;
        const EXECUTE: u32 = 4;
        const SHARED_EXECUTE: u32 = 0o10_0000;
        let refuse = |call, bits| Rule(call, vec![Argument::Has(2, bits)], REFUSE);
        rules.extend(["mmap", "mmap2"].map(|it| refuse(it, WRITE | EXECUTE)));
        rules.extend(["mprotect", "pkey_mprotect"].map(|it| refuse(it, EXECUTE)));
        rules.push(refuse("shmat", SHARED_EXECUTE));
    }
    if sandbox.lock_personality {
        // The second value only asks for it.
        let changes = [0, u32::MAX].map(|it| Argument::IsNot(0, it));
        rules.push(Rule("personality", changes.into(), REFUSE));
    }
    rules.extend(allowed);
    let is_needed = !rules.is_empty() || !sandbox.architectures.is_empty();
    is_needed.then(|| filter::compile(&rules, others, &sandbox.architectures))
}

fn sockets(confinement: &Confinement, asks: bool) -> Vec<Rule<'static>> {
    let of_network = &["PACKET", "SMC", "INET", "INET6"][..if asks { 2 } else { 4 }];
    let is_refused = |name: &str| {
        !confinement
            .sandbox
            .address_families
            .allows(&format!("AF_{name}"))
            || confinement.is_offline && of_network.contains(&name)
    };
    let families = (0..).zip(FAMILIES.split(' '));
    let refuse = |call, first| {
        Rule(
            call,
            vec![Argument::Is(0, first)],
            Verdict::Fail("EAFNOSUPPORT"),
        )
    };
    let refused = families.filter(|(_, name)| is_refused(name));
    let mut rules: Vec<_> = refused
        .map(|(number, _)| refuse("socket", number))
        .collect();
    if confinement.is_offline {
        // The key of a socket must stay.
        for option in [libc::TCP_MD5SIG, libc::TCP_MD5SIG_EXT] {
            let changes = [(1, libc::IPPROTO_TCP), (2, option)];
            let changes = changes.map(|(at, value)| Argument::Is(at, value as u32));
            rules.push(Rule("setsockopt", changes.into(), REFUSE));
        }
        // A program for 32 bits can call `socket` and `setsockopt` this way, which hides the arguments.
        rules.extend([1, 14].map(|it| refuse("socketcall", it)));
    }
    rules
}

fn namespaces(sandbox: &Sandbox) -> Vec<Rule<'static>> {
    if sandbox.namespaces.allows_all() {
        return Vec::new();
    }
    let mut rules = vec![
        Rule("clone3", vec![], ABSENT),
        Rule("setns", vec![Argument::Is(1, 0)], REFUSE),
    ];
    for (_, flag) in NAMESPACES
        .iter()
        .filter(|it| !sandbox.namespaces.allows(it.0))
    {
        for (call, at) in [("unshare", 0), ("clone", 0), ("setns", 1)] {
            rules.push(Rule(call, vec![Argument::Has(at, *flag)], REFUSE));
        }
    }
    rules
}

/// `fsGroup` gives directories the setgid bit, and `chmod` and `cp` pass that on. So with it, that bit
/// stays allowed. It has no effect on a program there, since no container may gain privileges.
fn modes(has_fs_group: bool) -> Vec<Rule<'static>> {
    const CREATE: u32 = 0o100;
    let bits: &[u32] = if has_fs_group {
        &[0o4000]
    } else {
        &[0o4000, 0o2000]
    };
    let mut rules = vec![Rule("openat2", vec![], ABSENT)];
    for &bit in bits {
        let has_mode = |at| move |call| Rule(call, vec![Argument::Has(at, bit)], REFUSE);
        rules.extend(["chmod", "creat", "fchmod", "mkdir", "mknod"].map(has_mode(1)));
        rules.extend(["fchmodat", "fchmodat2", "mkdirat", "mknodat"].map(has_mode(2)));
        for (call, at) in [("open", 1), ("openat", 2)] {
            let creates = vec![Argument::Has(at, CREATE), Argument::Has(at + 1, bit)];
            rules.push(Rule(call, creates, REFUSE));
        }
    }
    rules
}
