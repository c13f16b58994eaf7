//! Turns rules on system calls into one program for seccomp.
//!
//! A filter that `seccompiler` builds has one verdict and one architecture. A unit may need several
//! of each, and the first of several filters could forbid the call that installs the next.

use std::collections::BTreeMap;

use seccompiler::{BpfProgram, sock_filter};
use syscalls::Errno;
use systemd_unit::Verdict;

/// A call, what must hold of its arguments, and the verdict. The first rule that fits decides.
pub struct Rule<'a>(pub &'a str, pub Vec<Argument>, pub Verdict<'a>);

/// A test of the low 32 bits of the argument at this position.
#[derive(Clone, Copy)]
pub enum Argument {
    Is(u32, u32),
    IsNot(u32, u32),
    /// All of these bits are set.
    Has(u32, u32),
}

struct Architecture {
    /// The words for it in `SystemCallArchitectures=`.
    names: &'static [&'static str],
    /// What the kernel calls it.
    audit: u32,
    calls: BTreeMap<&'static str, i32>,
}

macro_rules! architecture {
    ($module:ident, $audit:expr, $names:expr) => {
        Architecture {
            names: $names,
            audit: $audit,
            calls: syscalls::$module::Sysno::iter()
                .map(|it| (usual_name(it.name()), it.id()))
                .collect(),
        }
    };
}

/// The name that systemd has for a call.
fn usual_name(call: &str) -> &str {
    match call {
        "arm_sync_file_range" => "sync_file_range2",
        "fstatat" => "newfstatat",
        "r#break" => "break",
        _ => call,
    }
}

/// The host's own, and the one for 32 bits whose programs it also runs.
fn architectures(is_arm: bool) -> [Architecture; 2] {
    match is_arm {
        true => {
            let mut arm = architecture!(arm, 0x4000_0028, &["arm"]);
            // These lie outside the kernel's table, and every program needs them.
            arm.calls
                .extend([("cacheflush", 0xF_0002), ("set_tls", 0xF_0005)]);
            [
                architecture!(aarch64, 0xC000_00B7, &["native", "arm64"]),
                arm,
            ]
        }
        false => [
            architecture!(x86_64, 0xC000_003E, &["native", "x86-64"]),
            architecture!(x86, 0x4000_0003, &["x86"]),
        ],
    }
}

// The instructions of classic BPF, and the offsets of what they can load.
const LOAD: u16 = 0x20;
const AND: u16 = 0x54;
const JUMP: u16 = 0x05;
const IF_EQUAL: u16 = 0x15;
const IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const ARGUMENTS: u32 = 16;
/// The calls of x32 have the architecture of x86-64, and this bit in their numbers.
const X32: u32 = 0x4000_0000;

/// A test skips `jt` instructions if it holds, and `jf` if not.
fn test(code: u16, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code, jt, jf, k }
}

fn plain(code: u16, k: u32) -> sock_filter {
    test(code, k, 0, 0)
}

fn give(verdict: Verdict) -> sock_filter {
    let number = |error: &str| {
        let named = || (1..4096).find(|&it| Errno::new(it).name() == Some(error));
        error.parse::<u16>().ok().or_else(|| Some(named()? as u16))
    };
    let action = match verdict {
        Verdict::Allow => 0x7FFF_0000,
        Verdict::Ask => 0x7FC0_0000,
        Verdict::Kill => 0x8000_0000,
        Verdict::Fail(error) => 0x5_0000 | u32::from(number(error).unwrap_or(1)),
    };
    plain(RETURN, action)
}

/// `others` is the verdict where no rule fits. No `allowed` architecture means any.
pub fn compile(rules: &[Rule], others: Verdict, allowed: &[String]) -> BpfProgram {
    let mut program = Vec::new();
    for (at, architecture) in architectures(cfg!(target_arch = "aarch64"))
        .iter()
        .enumerate()
    {
        let is_named = allowed
            .iter()
            .any(|it| architecture.names.contains(&it.as_str()));
        if at > 0 && !allowed.is_empty() && !is_named {
            continue;
        }
        let mut block = vec![plain(LOAD, NUMBER), test(IF_AT_LEAST, X32, 0, 1)];
        block.push(give(Verdict::Fail("ENOSYS")));
        for Rule(call, arguments, verdict) in rules {
            if let Some(&number) = architecture.calls.get(call) {
                let body = body(arguments, *verdict);
                block.push(test(IF_EQUAL, number as u32, 0, body.len() as u8));
                block.extend(body);
            }
        }
        block.push(give(others));
        program.push(plain(LOAD, ARCHITECTURE));
        program.push(test(IF_EQUAL, architecture.audit, 1, 0));
        program.push(plain(JUMP, block.len() as u32));
        program.extend(block);
    }
    program.push(give(Verdict::Kill));
    program
}

/// Gives the verdict if all tests hold, and else goes on with the call's number loaded again.
fn body(arguments: &[Argument], verdict: Verdict) -> Vec<sock_filter> {
    let mut body = vec![give(verdict)];
    for argument in arguments {
        let rest = body.len() as u8;
        let (at, mask, check) = match *argument {
            Argument::Is(at, value) => (at, u32::MAX, test(IF_EQUAL, value, 0, rest)),
            Argument::IsNot(at, value) => (at, u32::MAX, test(IF_EQUAL, value, rest, 0)),
            Argument::Has(at, bits) => (at, bits, test(IF_EQUAL, bits, 0, rest)),
        };
        body.splice(
            ..0,
            [plain(LOAD, ARGUMENTS + 8 * at), plain(AND, mask), check],
        );
    }
    body.extend((!arguments.is_empty()).then(|| plain(LOAD, NUMBER)));
    body
}

/// Tries it with a filter that allows everything.
pub fn is_available() -> bool {
    seccompiler::apply_filter(&[give(Verdict::Allow)]).is_ok()
}

/// A call that systemd knows under another name would be refused by every list of allowed calls.
#[test]
fn each_architecture_has_the_calls_of_a_service_under_their_usual_names() {
    let groups = ["@known", "@obsolete", "@privileged"];
    let known = Vec::from_iter(groups.into_iter().flat_map(systemd_unit::system_calls_of));
    for architecture in [false, true].into_iter().flat_map(architectures) {
        let calls = architecture.calls.keys();
        let unknown: Vec<_> = calls.filter(|it| !known.contains(*it)).collect();
        assert_eq!(unknown, [] as [&&str; 0], "{:?}", architecture.names);
    }
}
