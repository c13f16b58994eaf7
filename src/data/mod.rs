//! Copies a running node's lasting directories to and from a tar, through `kubectl exec`.
//!
//! Each pod names its [parts](Part), and for each a container that has the rights. So this needs no
//! pod of its own, and works at any level of Pod Security.

mod archive;
pub mod export;
pub mod import;
mod remote;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use pod_spec::data::Part;
use pod_spec::handover::{overlap, public_path};
use pod_spec::names::{MAIN, STATE};

use self::remote::{Pause, Remote};
use crate::cluster::Cluster;
use crate::cluster::pod::LivePod;
use crate::node::Node;
use crate::progress::spinner;

/// A container that keeps crashing starts again after five minutes at most.
const PATIENCE: Duration = Duration::from_secs(330);

/// The directories that the operator means.
pub struct Selection {
    /// None stands for all.
    only: Vec<PathBuf>,
    except: Vec<PathBuf>,
}

impl Selection {
    pub fn new(only: &[PathBuf], except: &[PathBuf]) -> Result<Self> {
        let plain = |path: &PathBuf| {
            let whole: PathBuf = Path::new(STATE).join(path).components().collect();
            ensure!(
                !whole.components().any(|it| it == Component::ParentDir),
                "write {} without `..`",
                path.display()
            );
            Ok(public_path(&whole))
        };
        let [only, except] = [only, except].map(|it| it.iter().map(plain).collect::<Result<_>>());
        Ok(Self {
            only: only?,
            except: except?,
        })
    }

    fn excludes(&self, path: &Path) -> bool {
        self.except.iter().any(|it| path.starts_with(it))
    }

    fn includes(&self, path: &Path) -> bool {
        (self.only.is_empty() || self.only.iter().any(|it| path.starts_with(it)))
            && !self.excludes(path)
    }

    /// Whether anything at or below the path is meant.
    fn touches(&self, path: &Path) -> bool {
        self.includes(path)
            || self
                .only
                .iter()
                .any(|it| it.starts_with(path) && !self.excludes(it))
    }
}

/// A part, as one pod has it.
struct Place {
    pod: String,
    sidecar: String,
    part: Part,
}

/// Where the node's data is.
pub struct Survey<'a> {
    cluster: &'a Cluster,
    selection: Selection,
    /// A part of a shared volume has one in each pod.
    places: Vec<Place>,
}

impl<'a> Survey<'a> {
    pub fn take(cluster: &'a Cluster, node: &Node, selection: Selection) -> Result<Self> {
        let _progress = spinner("asking the pods");
        let pods = eventually(
            "a pod is still starting or ending; `pod-roles deploy` says why",
            || {
                let mut pods = cluster.own("pods")?;
                pods.retain(|it| !LivePod(it).has_ended());
                let is_settled =
                    |it: LivePod| !it.is_leaving() && it.sidecar().is_none_or(|name| it.runs(name));
                Ok(pods.iter().map(LivePod).all(is_settled).then_some(pods))
            },
        )?;
        ensure!(
            !pods.is_empty(),
            "the node has no pod in {cluster}; run `pod-roles deploy` first"
        );
        let mut places = Vec::new();
        for pod in pods.iter().map(LivePod) {
            let Some(sidecar) = pod.sidecar() else {
                continue;
            };
            let parts: Vec<Part> =
                serde_json::from_str(&pod.ask(cluster, sidecar, &["data", "list"])?)?;
            let place = |part| Place {
                pod: pod.name().into(),
                sidecar: sidecar.into(),
                part,
            };
            places.extend(parts.into_iter().map(place));
        }
        // The main pod may declare a directory that lies on the volume of a role.
        let on_volumes = places.iter().filter(|it| it.part.volume.is_some());
        let on_volumes: Vec<_> = on_volumes.map(|it| it.part.path.clone()).collect();
        let of_main = || {
            node.pods
                .get(MAIN)
                .into_iter()
                .flat_map(|it| it.links.units.values().flatten())
        };
        places.retain(|Place { part, .. }| {
            part.volume.is_some()
                || !on_volumes.iter().any(|it| part.path.starts_with(it))
                || of_main().any(|it| it.starts_with(&part.path))
        });
        let survey = Self {
            cluster,
            selection,
            places,
        };
        survey.ensure_whole(node, &Vec::from_iter(pods.iter().map(LivePod)))?;
        Ok(survey)
    }

    /// No directory that is meant may be missing in silence, or have a writer that cannot be stopped.
    fn ensure_whole(&self, node: &Node, pods: &[LivePod]) -> Result<()> {
        let refuse = |path: &Path, why: String| {
            let path = path.display();
            anyhow::anyhow!("{path} {why}. To go on without it, pass `--except {path}`")
        };
        for (name, contents) in &node.pods {
            let pod = pods.iter().find(|it| it.component() == name);
            let volumes = contents
                .files
                .volumes
                .iter()
                .map(|it| public_path(&it.path));
            let paths = volumes.chain(contents.files.state.then(|| STATE.into()));
            let is_data = |it: &PathBuf| {
                !pod_spec::data::NOT_DATA
                    .iter()
                    .any(|other| it.starts_with(other))
            };
            for path in paths.filter(|it| is_data(it) && self.selection.touches(it)) {
                let is_served = self.places.iter().any(|it| it.part.path == path);
                let why = match pod.map(|it| it.sidecar()) {
                    Some(None) => {
                        "is not in a native pod of this release, and only such a pod can copy its data"
                    }
                    None if !is_served => "has no pod that runs",
                    _ => continue,
                };
                return Err(refuse(&path, format!("of `{name}` {why}")));
            }
        }
        for Place { part, .. } in self
            .places
            .iter()
            .filter(|it| !self.meant_in(&it.part).is_empty())
        {
            let mut others = self.places.iter().map(|it| &it.part);
            if part.has_foreign_writer {
                return Err(refuse(
                    &part.path,
                    "is written by a container of another image, which cannot be stopped".into(),
                ));
            } else if others.any(|it| it.path == part.path && it.volume != part.volume) {
                return Err(refuse(
                    &part.path,
                    "is another directory in each of two pods".into(),
                ));
            }
        }
        if let Some((path, _)) = self
            .directories()
            .into_iter()
            .find(|it| it.1.part.container.is_none())
        {
            return Err(refuse(
                path,
                "is not seen whole by any container, since a sandbox or a bind covers it".into(),
            ));
        }
        for path in &self.selection.only {
            let known = || self.places.iter().map(|it| &it.part.path);
            if !known().any(|it| overlap(it, path).is_some()) {
                let known: BTreeSet<_> = known().map(|it| it.display().to_string()).collect();
                bail!(
                    "the node keeps no data in {}. It has {}",
                    path.display(),
                    Vec::from_iter(known).join(", ")
                );
            }
        }
        Ok(())
    }

    /// The innermost part that holds the path, in a pod that has the rights if any has.
    fn place_of(&self, path: &Path) -> Option<&Place> {
        let around = self
            .places
            .iter()
            .filter(|it| path.starts_with(&it.part.path));
        around.max_by_key(|it| {
            (
                &it.part.path,
                it.part.has_rights,
                it.part.container.is_some(),
            )
        })
    }

    /// The part itself, or else the selected directories in it.
    fn meant_in<'s>(&'s self, part: &'s Part) -> Vec<&'s Path> {
        if self.selection.includes(&part.path) {
            return vec![&part.path];
        }
        let only = self.selection.only.iter().map(PathBuf::as_path);
        let own = only.filter(|it| {
            self.place_of(it)
                .is_some_and(|place| place.part.path == part.path)
        });
        let own: BTreeSet<_> = own.filter(|it| !self.selection.excludes(it)).collect();
        let is_outermost = |path: &&Path| !own.iter().any(|it| it != path && path.starts_with(it));
        own.iter().copied().filter(is_outermost).collect()
    }

    /// Each directory that is meant, with the place through which it is copied.
    fn directories(&self) -> BTreeMap<&Path, &Place> {
        let meant = self.places.iter().flat_map(|it| self.meant_in(&it.part));
        meant
            .filter_map(|it| Some((it, self.place_of(it)?)))
            .collect()
    }

    /// Starts a command of `pod-init data` on a directory of this place.
    fn open(
        &self,
        Place { pod, part, .. }: &Place,
        directory: &Path,
        command: &[&str],
    ) -> Result<Remote> {
        let container = part.container.as_deref().context("no container sees it")?;
        eventually(
            &format!("the container {container} of {pod} does not run"),
            || {
                let found = self
                    .cluster
                    .get(&["pod", pod])?
                    .pop()
                    .with_context(|| format!("{pod} is gone"))?;
                Ok(LivePod(&found).runs(container).then_some(()))
            },
        )?;
        let real = |path: &Path| {
            Some(
                part.top
                    .iter()
                    .chain(path.strip_prefix(&part.path).ok()?)
                    .collect::<PathBuf>(),
            )
        };
        let others = self
            .places
            .iter()
            .map(|it| &it.part.path)
            .chain(&self.selection.except);
        let inside: BTreeSet<_> = others
            .filter(|it| it.starts_with(directory) && *it != directory)
            .collect();
        let except = inside.into_iter().filter_map(|it| real(it));
        let mut arguments: Vec<_> = command.iter().map(Into::into).collect();
        arguments.extend(except.flat_map(|it| ["--except".into(), it.into_os_string()]));
        arguments.extend(real(directory).map(PathBuf::into_os_string));
        Remote::start(self.cluster, pod, container, &arguments)
    }

    /// Stops the units that write these places, in every pod that has them.
    fn pause(&self, places: &[&Place]) -> Result<Vec<Pause>> {
        let mut units = BTreeMap::<_, BTreeSet<_>>::new();
        for other in &self.places {
            let is_same = |it: &&Place| match it.pod == other.pod {
                true => it.part == other.part,
                false => {
                    it.part.volume == other.part.volume
                        && overlap(&it.part.path, &other.part.path).is_some()
                }
            };
            if places.iter().any(is_same) && !other.part.writers.is_empty() {
                units
                    .entry((&other.pod, &other.sidecar))
                    .or_default()
                    .extend(&other.part.writers);
            }
        }
        let begin = |((pod, sidecar), units): ((&String, &String), _)| {
            Pause::begin(self.cluster, pod, sidecar, units)
        };
        let mut pauses = units.into_iter().map(begin).collect::<Result<Vec<_>>>()?;
        pauses.iter_mut().try_for_each(Pause::wait)?;
        Ok(pauses)
    }
}

fn eventually<T>(otherwise: &str, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        crate::signals::check()?;
        ensure!(start.elapsed() < PATIENCE, "{otherwise}");
        sleep(Duration::from_secs(1));
    }
}
