//! The settings that are left to the container, and the reasons for refusing the rest.

use super::{Concern, Reading, Setting, Treatment};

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
    let lists = [(RESOURCES, Concern::Resources), (LOG, Concern::Log)];
    let has_key = |(keys, _): &(&str, _)| keys.split(' ').any(|key| key == setting.key);
    let found = lists.into_iter().find(has_key);
    Ok(found.map(|(_, concern)| Treatment::Left(concern)))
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
