//! The volumes of a pod that runs units, and the containers that tend its files.

use k8s_openapi::api::core::v1::{
    Container, KeyToPath, PodSpec, SecretProjection, Volume, VolumeMount, VolumeProjection,
};
use pod_spec::names::POD_VARIABLE;
use pod_spec::native::Layout;
use pod_spec::{Helper, Medium, Mount, Mounts, SecretKey};

use super::container::{
    after_start, as_user, ask_sidecar, disk_volume, env, memory_volume, projected, restricted,
};
use super::storage::claim_volume;
use super::{agent, health, restarts};
use crate::analysis::pods::{Pod, PodKind};

pub fn attach(pod: &Pod, spec: &mut PodSpec) {
    let mounts = match pod.kind {
        PodKind::Systemd => Mounts::systemd(pod.name, pod.files),
        PodKind::Native(native) => Mounts::native(pod.name, native, &Layout::of(native)),
    };
    let volumes = spec.volumes.take().unwrap_or_default();
    let mut mounter = Mounter {
        pod,
        volumes: Vec::new(),
    };
    for container in &mut spec.containers {
        if let Some(own) = mounts.containers.get(&container.name) {
            mounter.mount(container, own);
        }
    }
    let health = health::for_sidecar(pod);
    let serve = ["syslog", "serve"].into_iter().chain(health.as_deref());
    let serve: Vec<_> = serve.collect();
    let mut preparers = Vec::from_iter(mounts.syslog.as_ref().map(|it| Container {
        restart_policy: Some("Always".into()),
        // The kubelet goes on as soon as this returns. A startup probe would cost a second or two.
        lifecycle: Some(after_start(&["syslog", "await"])),
        ..mounter.helper(it, &serve)
    }));
    let others = mounts.preparers.iter();
    preparers.extend(others.map(|it| mounter.helper(it, &["files", "prepare"])));
    for keeper in &mounts.keepers {
        // A restart for a new value counts on one failure to take the pod out of its Service.
        let path = format!("/ready/{}", keeper.name);
        let readiness_probe = mounts.takes_turns.then(|| ask_sidecar(&path, 3, 1));
        spec.containers.push(Container {
            readiness_probe,
            ..mounter.helper(keeper, &["files", "keep"])
        });
    }

    spec.volumes = Some(volumes);
    if matches!(pod.kind, PodKind::Native(_)) {
        agent::attach(pod, spec);
    }
    restarts::attach(pod, spec);
    for volume in spec.volumes.take().into_iter().flatten() {
        mounter.add(volume);
    }
    spec.volumes = Some(mounter.volumes);

    // The preparers come first, since a sidecar may mount what they make.
    let mut sidecars = spec.init_containers.take().unwrap_or_default();
    for sidecar in &mut sidecars {
        sidecar.name = mounts.free_name(&sidecar.name);
    }
    spec.init_containers = super::object::non_empty(preparers.into_iter().chain(sidecars));

    if let Some(group) = mounts.fs_group {
        let security = spec.security_context.get_or_insert_default();
        security.fs_group = Some(group.into());
        // Otherwise the kubelet opens every file to the group at each start.
        security.fs_group_change_policy = Some("OnRootMismatch".into());
    }
}

/// Collects the volumes that the containers mount.
struct Mounter<'a> {
    pod: &'a Pod<'a>,
    volumes: Vec<Volume>,
}

impl Mounter<'_> {
    fn helper(&mut self, helper: &Helper, command: &[&str]) -> Container {
        let mut container = restricted(&helper.name, self.pod, command);
        container.env = Some(vec![env(POD_VARIABLE, self.pod.name)]);
        self.mount(&mut container, &helper.mounts);
        as_user(container, helper.uid, helper.gid)
    }

    fn mount(&mut self, container: &mut Container, mounts: &[Mount]) {
        let own = mounts.iter().map(|mount| VolumeMount {
            name: mount.volume.clone(),
            mount_path: mount.path.display().to_string(),
            sub_path: mount.sub_path.clone(),
            read_only: mount.is_read_only.then_some(true),
            ..Default::default()
        });
        let others = container.volume_mounts.take().unwrap_or_default();
        container.volume_mounts = Some(own.chain(others).collect());
        for mount in mounts {
            self.add(self.volume(mount));
        }
    }

    fn add(&mut self, volume: Volume) {
        if self.volumes.iter().all(|it| it.name != volume.name) {
            self.volumes.push(volume);
        }
    }

    fn volume(&self, mount: &Mount) -> Volume {
        let (name, node) = (mount.volume.as_str(), self.pod.node);
        match &mount.medium {
            Medium::Memory => memory_volume(name),
            Medium::Disk => disk_volume(name),
            Medium::State => claim_volume(name, node.name.clone()),
            Medium::Claim(volume) => claim_volume(name, node.claim_of(volume)),
            Medium::Keys(keys) => {
                let mut volume = projected(name, keys.iter().map(projection).collect());
                volume.projected.get_or_insert_default().default_mode = Some(0o400);
                volume
            }
        }
    }
}

fn projection(key: &SecretKey) -> VolumeProjection {
    VolumeProjection {
        secret: Some(SecretProjection {
            name: key.secret.clone(),
            items: Some(vec![KeyToPath {
                key: key.key.clone(),
                path: key.item(),
                mode: None,
            }]),
            optional: None,
        }),
        ..Default::default()
    }
}
