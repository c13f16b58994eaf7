//! What a pod and each of its containers request, and what they may use at most.
//!
//! CPU and memory are set for the whole pod, so a quota counts them once. Each container also has
//! amounts of its own, since a LimitRange would fill in others, and the kernel first kills the
//! container that requests least.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use pod_spec::Mounts;
use pod_spec::native::Layout;
use systemd_unit::{Name, Service, ServiceType};

use crate::analysis::Server;
use crate::analysis::pods::{Pod, PodKind};
use crate::node::{Amounts, Autoscale, Resources, quantity};

const MEBIBYTE: u64 = 1024 * 1024;
/// What an autoscaler's percentage refers to, if the operator requests no CPU.
const AUTOSCALED_MILLICORES: u64 = 100;

/// The resources that Kubernetes can set for a whole pod. Amounts are millicores and bytes.
#[derive(Clone, Copy, PartialEq)]
enum Resource {
    Cpu,
    Memory,
}

/// How much a container needs. The number is its share of the pod's request.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// One of ours, or a step that ends.
    Helper = 1,
    Daemon = 3,
    DataServer = 8,
}

struct Member<'a> {
    container: &'a mut Container,
    class: Class,
    service: Option<&'a Service>,
    /// It ends before the other containers start.
    is_init: bool,
    /// What the operator gives this very container.
    own: Amounts,
}

pub fn assign(pod: &Pod, spec: &mut PodSpec) {
    let given = given(pod);
    let layout = match pod.kind {
        PodKind::Native(native) => Some(Layout::of(native)),
        PodKind::Systemd => None,
    };
    let early = spec.init_containers.iter_mut().flatten();
    let early = early.map(|it| (it.restart_policy.is_none(), it));
    let all = spec.containers.iter_mut().map(|it| (false, it));
    let mut members = Vec::new();
    for (is_init, container) in all.chain(early) {
        let unit = layout.as_ref().and_then(|layout| {
            let mut units = layout.containers.iter();
            let unit = units.find(|it| it.name == container.name)?;
            Some((Name::new(&unit.unit).stem, layout.service(unit)))
        });
        members.push(Member {
            class: class_of(pod, container, unit),
            service: unit.map(|it| it.1),
            is_init,
            own: given
                .containers
                .get(&container.name)
                .cloned()
                .unwrap_or_default(),
            container,
        });
    }

    // A device or an amount of disk counts for each container that names it.
    let first = members.iter().position(|it| it.class != Class::Helper);
    for (index, member) in members.iter_mut().enumerate() {
        let whole = (index == first.unwrap_or_default()).then(|| given.of_pod());
        let resources = member.container.resources.get_or_insert_default();
        for amounts in whole.iter().chain([&member.own]) {
            for (field, amounts) in [
                (&mut resources.requests, &amounts.requests),
                (&mut resources.limits, &amounts.limits),
            ] {
                for (name, amount) in amounts {
                    let field = field.get_or_insert_default();
                    field.insert(name.clone(), Quantity(amount.clone()));
                }
            }
        }
    }
    for resource in [Resource::Cpu, Resource::Memory] {
        let (mut request, limit) = resource.amounts(&given.of_pod());
        let is_autoscaled = matches!(pod.settings.autoscale, Some(Autoscale::ByCpu(_)));
        let has_own = |it: &Member| resource.amounts(&it.own).0.is_some();
        if resource == Resource::Cpu && is_autoscaled && !members.iter().any(has_own) {
            request.get_or_insert(AUTOSCALED_MILLICORES);
        }
        let (needed, highest) = divide(resource, request, limit, &mut members);
        if let Some(request) = request.map(|it| it.max(needed)) {
            let limit = limit.map(|it| it.max(request).max(highest));
            resource.set(spec.resources.get_or_insert_default(), request, limit);
        }
    }
}

/// Gives each container its amounts. Returns what they request together, and their highest limit.
fn divide(
    resource: Resource,
    request: Option<u64>,
    limit: Option<u64>,
    members: &mut [Member],
) -> (u64, u64) {
    let (mut fixed, mut shares) = (0, 0);
    for member in members.iter().filter(|it| !it.is_init) {
        match resource.amounts(&member.own).0 {
            Some(own) => fixed = own.saturating_add(fixed),
            None => shares += member.class as u64,
        }
    }
    let left = request.map(|it| it.saturating_sub(fixed));
    let share = left.and_then(|it| it.checked_div(shares * resource.step()));
    let share = share.filter(|&it| it > 0 || fixed == 0);
    let (mut running, mut sidecars, mut init, mut highest) = (0_u64, 0_u64, 0, 0);
    for member in members {
        let (own_request, own_limit) = resource.amounts(&member.own);
        let of_unit = member.service.and_then(|it| resource.limit_of(it));
        let limit = own_limit.or([limit, of_unit].into_iter().flatten().min());
        let fair = match share {
            Some(share) => (share * member.class as u64).max(1) * resource.step(),
            None => resource.default_request(member.class),
        };
        let request = own_request.unwrap_or(fair.min(limit.unwrap_or(u64::MAX)));
        let limit = limit.map(|it| it.max(request));
        resource.set(
            member.container.resources.get_or_insert_default(),
            request,
            limit,
        );
        highest = highest.max(limit.unwrap_or_default());
        match (member.is_init, member.container.restart_policy.is_some()) {
            (true, _) => init = init.max(request),
            (_, true) => sidecars = sidecars.saturating_add(request),
            _ => running = running.saturating_add(request),
        }
    }
    (sidecars.saturating_add(running.max(init)), highest)
}

/// A Job that moves data has limits where the main pod has, since a quota may demand them.
pub fn of_job(main: &Pod) -> ResourceRequirements {
    let mut resources = ResourceRequirements::default();
    for (resource, most) in [(Resource::Cpu, 500), (Resource::Memory, 512 * MEBIBYTE)] {
        let request = resource.default_request(Class::Daemon);
        let limit = resource.amounts(&given(main).of_pod()).1;
        resource.set(
            &mut resources,
            request,
            limit.map(|it| it.clamp(request, most)),
        );
    }
    resources
}

fn given(pod: &Pod) -> Resources {
    let given = pod.node.k8s.resources.get(pod.name);
    given.cloned().unwrap_or_default()
}

fn class_of(pod: &Pod, container: &Container, unit: Option<(&str, &Service)>) -> Class {
    let Some((name, service)) = unit else {
        // The second word of the command is the task of `pod-init`.
        let task = container.command.iter().flatten().nth(1);
        return match pod.kind {
            PodKind::Systemd if container.name == Mounts::NODE => Class::DataServer,
            _ if container.image != Some(pod.image()) => Class::Daemon,
            // OpenBao's agent was measured at 87 MiB.
            _ if task.is_some_and(|it| it == "secrets") => Class::Daemon,
            _ => Class::Helper,
        };
    };
    let facts = pod.node.facts_of(name);
    let is_server = Server::of_name(name).is_some_and(Server::stores_data)
        || facts.own_data.as_ref().is_some_and(|it| it.is_server);
    match () {
        () if service.kind == ServiceType::Oneshot || facts.container.is_some() => Class::Helper,
        () if is_server => Class::DataServer,
        () => Class::Daemon,
    }
}

impl Resource {
    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
        }
    }

    /// A share is a multiple of this.
    fn step(self) -> u64 {
        match self {
            Self::Cpu => 1,
            Self::Memory => MEBIBYTE,
        }
    }

    fn default_request(self, class: Class) -> u64 {
        match self {
            Self::Cpu => 10,
            Self::Memory => 32 * MEBIBYTE * class as u64,
        }
    }

    /// `CPUQuota=` or `MemoryMax=`. The runner counts against that limit too.
    fn limit_of(self, service: &Service) -> Option<u64> {
        match self {
            Self::Cpu => service.cpu_quota,
            Self::Memory => service.memory_max.map(|it| it.max(32 * MEBIBYTE)),
        }
    }

    /// The request and the limit. As in Kubernetes, a limit with no request stands for both.
    fn amounts(self, amounts: &Amounts) -> (Option<u64>, Option<u64>) {
        let scale = if self == Self::Cpu { 1000.0 } else { 1.0 };
        let read = |all: &BTreeMap<String, String>| {
            Some((quantity::parse(all.get(self.name())?)? * scale).round() as u64)
        };
        let limit = read(&amounts.limits);
        (read(&amounts.requests).or(limit), limit)
    }

    fn set(self, resources: &mut ResourceRequirements, request: u64, limit: Option<u64>) {
        let text = |amount: u64| match self {
            Self::Cpu if amount.is_multiple_of(1000) => (amount / 1000).to_string(),
            Self::Cpu => format!("{amount}m"),
            _ if amount.is_multiple_of(1024 * MEBIBYTE) => {
                format!("{}Gi", amount / MEBIBYTE / 1024)
            }
            _ if amount.is_multiple_of(MEBIBYTE) => format!("{}Mi", amount / MEBIBYTE),
            _ => amount.to_string(),
        };
        let fields = [&mut resources.requests, &mut resources.limits];
        for (field, amount) in fields.into_iter().zip([Some(request), limit]) {
            if let Some(amount) = amount {
                let field = field.get_or_insert_default();
                field.insert(self.name().into(), Quantity(text(amount)));
            }
        }
    }
}
