//! The settings that are left to the container, and the reasons for refusing the rest.

use super::{Concern, Reading, Setting, Treatment};

/// These only take rights away from a service, so it also runs without them.
const SANDBOX: &str = "AppArmorProfile CapabilityBoundingSet DeviceAllow DevicePolicy ExecPaths \
    IPAddressAllow IPAddressDeny InaccessibleDirectories InaccessiblePaths KeyringMode \
    LockPersonality MemoryDenyWriteExecute MountAPIVFS MountFlags NoExecPaths NoNewPrivileges \
    PrivateBPF PrivateDevices PrivateIPC PrivateMounts PrivateNetwork PrivatePIDs PrivateUsers \
    ProcSubset ProtectClock ProtectControlGroups ProtectHome ProtectHostname ProtectKernelLogs \
    ProtectKernelModules ProtectKernelTunables ProtectProc ProtectSystem ReadOnlyDirectories \
    ReadOnlyPaths RemoveIPC RestrictAddressFamilies \
    RestrictFileSystems RestrictNamespaces RestrictNetworkInterfaces RestrictRealtime \
    RestrictSUIDSGID RootDirectoryStartOnly SELinuxContext SecureBits SmackProcessLabel \
    SocketBindAllow SocketBindDeny SystemCallArchitectures SystemCallErrorNumber SystemCallFilter \
    SystemCallLog BindLogSockets";

const RESOURCES: &str = "AllowedCPUs AllowedMemoryNodes BlockIOAccounting BlockIOWeight \
    CPUAccounting CPUAffinity CPUQuota CPUQuotaPeriodSec CPUSchedulingPolicy \
    CPUSchedulingPriority CPUSchedulingResetOnFork CPUShares CPUWeight CoredumpFilter \
    IOAccounting IODeviceLatencyTargetSec IODeviceWeight IOReadBandwidthMax IOReadIOPSMax \
    IOSchedulingClass IOSchedulingPriority IOWeight IOWriteBandwidthMax IOWriteIOPSMax \
    IPAccounting ManagedOOMMemoryPressure ManagedOOMMemoryPressureLimit ManagedOOMPreference \
    ManagedOOMSwap MemoryAccounting MemoryHigh MemoryKSM MemoryLimit MemoryLow MemoryMax MemoryMin \
    MemoryPressureThresholdSec MemoryPressureWatch MemorySwapMax MemoryZSwapMax \
    MemoryZSwapWriteback NUMAMask NUMAPolicy Nice OOMPolicy OOMScoreAdjust Slice \
    StartupCPUWeight StartupIOWeight TasksAccounting TasksMax TimerSlackNSec";

const LOG: &str = "LogExtraFields LogFilterPatterns LogLevelMax LogNamespace LogRateLimitBurst \
    LogRateLimitIntervalSec SyslogFacility SyslogIdentifier SyslogLevel SyslogLevelPrefix";

pub(super) fn read(setting: Setting) -> Reading {
    let lists = [
        (SANDBOX, Concern::Sandbox),
        (RESOURCES, Concern::Resources),
        (LOG, Concern::Log),
    ];
    for (keys, concern) in lists {
        if keys.split(' ').any(|key| key == setting.key) {
            return Ok(Some(Treatment::Left(concern)));
        }
    }
    if setting.key != "TemporaryFileSystem" {
        return Ok(None);
    }
    let words = setting.words()?;
    words.iter().try_for_each(|it| temporary_file_system(it))?;
    Ok(Some(Treatment::Left(Concern::Sandbox)))
}

/// One that is read-only only hides files.
fn temporary_file_system(word: &str) -> Result<(), String> {
    let (path, options) = word.split_once(':').unwrap_or((word, ""));
    let is_read_only = options.split(',').any(|option| option == "ro");
    match is_read_only || ["/", "/run", "/tmp", "/var/tmp", "/dev/shm"].contains(&path) {
        true => Ok(()),
        false => Err(format!("a container cannot mount a file system at {path}")),
    }
}

/// Why a setting that no reader took is refused.
pub(super) fn reason(section: &str, key: &str) -> String {
    match key {
        "PAMName" | "UtmpIdentifier" | "UtmpMode" => "a container has no login sessions".into(),
        "Delegate" | "DelegateSubgroup" => "a container cannot write to its cgroup".into(),
        "NetworkNamespacePath" | "IPCNamespacePath" => {
            "a container cannot enter another namespace".into()
        }
        "RootImage" | "MountImages" | "ExtensionImages" | "ExtensionDirectories" => {
            "a container cannot mount images".into()
        }
        "LoadCredentialEncrypted" | "SetCredentialEncrypted" => {
            "a container has no key of the machine to decrypt it with".into()
        }
        "FailureAction" | "SuccessAction" | "StartLimitAction" => {
            "a container cannot restart or halt the machine".into()
        }
        _ if key.starts_with("TTY") => "a container has no terminal".into(),
        _ => format!("it is not among the settings of [{section}] that work without systemd"),
    }
}
