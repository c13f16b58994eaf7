//! A cluster in memory whose claims are real directories, and whose pods are threads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use pod_spec::handover::{Layout, Need, Store};
use serde_json::{Value, json};

use crate::handover::cluster::{Cluster, Server};
use crate::handover::disk::Disk;
use crate::handover::give::Giver;
use crate::handover::mover::{Mover, Step};
use crate::handover::take::{self, Duty};
use crate::kill;

pub const NODE: &str = "shop";

pub struct World {
    directory: tempfile::TempDir,
    pub ledger: Mutex<Value>,
    pub layout: Mutex<Layout>,
    pub claims: Mutex<BTreeMap<String, Value>>,
    pub pods: Mutex<Vec<Value>>,
}

/// Kills the thread of this number at this step. Unless `restarts`, all others then stop too.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub thread: usize,
    pub step: usize,
    pub restarts: bool,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Started {
        was_killed: bool,
    },
    Killed,
    /// The lines of the log, when a pod says what to run.
    Asks(String),
}

/// The main claim, and a volume for each pair of a claim and a path.
pub fn layout(volumes: &[(&str, &str)]) -> Layout {
    let main = Store::main(NODE);
    let volume = |&(claim, path): &(&str, &str)| Store {
        claim: claim.into(),
        sub_path: Some("data".into()),
        path: path.into(),
        ..main.clone()
    };
    let mut stores: Vec<_> = volumes.iter().map(volume).collect();
    let paths: Vec<_> = stores.iter().map(|it| it.path.clone()).collect();
    let need = |store: &Store, path: &Path| Need {
        store: store.name(),
        path: path.into(),
        except: Vec::from_iter(
            paths
                .iter()
                .filter(|it| *it != path && it.starts_with(path))
                .cloned(),
        ),
        beside: BTreeSet::new(),
        only_for: None,
    };
    let mut needs: Vec<_> = stores.iter().map(|it| need(it, &it.path)).collect();
    let of_main = ["/var/lib", "/srv/files"].map(Path::new).into_iter();
    needs.extend(
        of_main
            .filter(|it| !paths.iter().any(|path| path == it))
            .map(|it| need(&main, it)),
    );
    stores.insert(0, main);
    let pods = ["main".into()].into();
    Layout {
        pods,
        stores,
        needs,
    }
}

impl Server for World {
    fn get(&self, path: &str, _: &[(&str, &str)]) -> Result<Value> {
        let layout = || serde_json::to_string(&*self.layout.lock().unwrap());
        Ok(match path.rsplit('/').next().unwrap() {
            "shop.data" => self.ledger.lock().unwrap().clone(),
            "shop.layout" => json!({ "data": { "layout": layout()? } }),
            "pods" => json!({ "items": *self.pods.lock().unwrap() }),
            "persistentvolumeclaims" => {
                json!({ "items": Vec::from_iter(self.claims.lock().unwrap().values()) })
            }
            other => bail!("no {other}"),
        })
    }

    fn update(&self, _: &str, object: &Value) -> Result<bool> {
        kill::point();
        let is_written = {
            let mut ledger = self.ledger.lock().unwrap();
            let version = ledger["metadata"]["resourceVersion"].as_u64().unwrap();
            let is_current = object["metadata"]["resourceVersion"] == version;
            if is_current {
                *ledger = object.clone();
                ledger["metadata"]["resourceVersion"] = (version + 1).into();
            }
            is_current
        };
        kill::point();
        Ok(is_written)
    }
}

impl World {
    pub fn new() -> Self {
        // On a disk, each sync would also write out what the compiler has left in the cache.
        let directory = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir());
        Self {
            directory: directory.unwrap(),
            ledger: Mutex::new(json!({ "metadata": { "resourceVersion": 0 } })),
            layout: Mutex::default(),
            claims: Mutex::default(),
            pods: Mutex::default(),
        }
    }

    pub fn cluster(&self, pod: &str) -> Cluster<'_> {
        Cluster {
            server: self,
            namespace: "default".into(),
            node: NODE.into(),
            pod: pod.into(),
        }
    }

    pub fn claim(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn disk(&self, store: Store) -> Disk {
        let root = self.claim(&store.claim);
        Disk { store, root }
    }

    pub fn mover<'a>(&self, cluster: &'a Cluster, stores: Vec<Store>) -> Mover<'a> {
        Mover {
            cluster,
            disks: stores.into_iter().map(|it| self.disk(it)).collect(),
            needs: self.layout.lock().unwrap().needs.clone(),
            renumber: &|| Ok(()),
            owner_of: &|_| 0,
        }
    }

    /// Where the units of the current manifests find a path.
    pub fn seen(&self, path: &str) -> PathBuf {
        let layout = self.layout.lock().unwrap().clone();
        let need = layout
            .needs
            .iter()
            .find(|it| it.covers(path.as_ref()))
            .unwrap();
        let store = layout.stores.iter().find(|it| it.name() == need.store);
        self.disk(store.unwrap().clone())
            .locate(path.as_ref())
            .unwrap()
    }

    pub fn write(&self, path: &str, content: &str) {
        fs::create_dir_all(self.seen(path).parent().unwrap()).unwrap();
        fs::write(self.seen(path), content).unwrap();
    }

    pub fn answer(&self, answer: &str) {
        self.ledger.lock().unwrap()["metadata"]["annotations"]["pod-roles/answer"] = answer.into();
    }

    /// Makes the objects, and starts no pod.
    pub fn create(&self, layout: &Layout) {
        *self.layout.lock().unwrap() = layout.clone();
        for Store { claim, path, .. } in &layout.stores {
            fs::create_dir_all(self.claim(claim)).unwrap();
            let labels = json!({ "app.kubernetes.io/managed-by": "pod-roles", "app.kubernetes.io/name": NODE });
            let annotations = json!({ "pod-roles/path": path });
            let metadata = json!({ "name": claim, "uid": claim, "labels": labels, "annotations": annotations });
            let object = json!({ "metadata": metadata, "status": { "phase": "Bound" } });
            self.claims.lock().unwrap().insert(claim.clone(), object);
        }
    }

    pub fn apply(&self, layout: &Layout) {
        let was_killed = false;
        assert_eq!(
            self.try_apply(layout, None),
            Outcome::Started { was_killed }
        );
    }

    /// As `apply.sh` does: each store has a pod, and each claim that has left the manifests a Job.
    /// The threads of the claim with the number `n`, by name, are `2n` to give and `2n + 1` to take.
    pub fn try_apply(&self, layout: &Layout, fault: Option<Fault>) -> Outcome {
        self.create(layout);
        let claims: Vec<_> = self.claims.lock().unwrap().keys().cloned().collect();
        let (stop, was_killed) = (AtomicBool::new(false), AtomicBool::new(false));
        let (asks, deadline) = (Mutex::new(None), Instant::now() + Duration::from_secs(60));
        let work = |claim: &str, gives: bool| {
            let cluster = self.cluster(claim);
            let stores = layout.stores.iter().filter(|it| it.claim == claim);
            let mut stores: Vec<_> = stores.cloned().collect();
            if gives && stores.is_empty() {
                stores = cluster.to_give(claim).unwrap().stores;
            }
            let mover = self.mover(&cluster, stores);
            let mut giver = Giver::new(Ipv4Addr::LOCALHOST.into()).unwrap();
            while !stop.load(SeqCst) {
                let line = match gives {
                    true => giver.step(&mover),
                    false => take::step(&mover, Duty::All),
                };
                let line = match line {
                    Ok(Step::Done) => return,
                    Ok(Step::Again) => continue,
                    Ok(Step::Wait(line)) => line,
                    Err(error) => format!("{error:#}"),
                };
                let is_question = line.to_lowercase().contains("run: ") || line.contains("=PATH");
                if is_question && !line.contains("apply.sh brings") || Instant::now() > deadline {
                    stop.store(true, SeqCst);
                    asks.lock().unwrap().get_or_insert(line);
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        std::thread::scope(|scope| {
            for thread in 0..2 * claims.len() {
                let (work, stop, was_killed, claim) =
                    (&work, &stop, &was_killed, &claims[thread / 2]);
                scope.spawn(move || {
                    let work = || work(claim, thread % 2 == 0);
                    let Some(fault) = fault.filter(|it| it.thread == thread) else {
                        return work();
                    };
                    if kill::after(fault.step, work).is_none() {
                        was_killed.store(true, SeqCst);
                        stop.fetch_or(!fault.restarts, SeqCst);
                        work();
                    }
                });
            }
        });
        let was_killed = was_killed.into_inner();
        match (asks.into_inner().unwrap(), stop.into_inner()) {
            (Some(line), _) => Outcome::Asks(line),
            (None, true) => Outcome::Killed,
            (None, false) => Outcome::Started { was_killed },
        }
    }
}

/// A pod of the node that has passed its init containers.
pub fn pod(name: &str, component: &str, second: u32, units: Option<&str>) -> Value {
    let annotations = units.map_or(json!({}), |it| json!({ "pod-roles/units": it }));
    json!({
        "metadata": {
            "name": name,
            "creationTimestamp": format!("2026-01-01T00:00:{second:02}Z"),
            "labels": { "app.kubernetes.io/component": component },
            "annotations": annotations,
            "ownerReferences": [{ "name": format!("{name}-set") }],
        },
        "spec": {},
        "status": { "conditions": [{ "type": "Initialized", "status": "True" }] },
    })
}
