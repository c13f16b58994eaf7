//! Fills the node's directories from an archive.
//!
//! Each directory first gets its new files beside the old ones. Only when the whole archive has
//! arrived are all told to take them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use pod_spec::data::{COMMIT, NOT_DATA, READY, STAGED};
use pod_spec::handover::{overlap, public_path};
use pod_spec::names::STATE;
use pod_spec::stream::{self, Header, Kind};

use super::remote::{Pause, Remote};
use super::{Place, Survey, archive};
use crate::progress::spinner;
use crate::signals;

pub struct Outcome {
    pub imported: Vec<PathBuf>,
    /// What the archive has, and the node has no place for.
    pub left_out: Vec<PathBuf>,
    /// The directories of the node that the archive lacks.
    pub untouched: Vec<PathBuf>,
}

struct Import<'a> {
    survey: &'a Survey<'a>,
    may_replace: bool,
    /// By the path of the part.
    receivers: BTreeMap<&'a Path, Remote>,
    pauses: Vec<Pause>,
    left_out: BTreeSet<PathBuf>,
}

pub fn run(survey: &Survey, input: impl Read, may_replace: bool) -> Result<Outcome> {
    let directories = survey.directories();
    let mut import = Import {
        survey,
        may_replace,
        receivers: BTreeMap::new(),
        pauses: Vec::new(),
        left_out: BTreeSet::new(),
    };
    if let Err(error) = import.stage(input) {
        // Both only tidy up, and the pods would do so by themselves.
        import
            .receivers
            .values_mut()
            .for_each(|it| drop(it.finish()));
        let _ = Pause::end_all(import.pauses);
        return Err(error.context("nothing was imported"));
    }
    import.commit()?;
    // The set-up steps and migrations must see the new data, and no unit may remember the old.
    let delete = [
        "delete",
        "pods",
        "--wait=false",
        "--selector",
        &survey.cluster.selector,
    ];
    survey
        .cluster
        .run(&delete, "")
        .context("the data is imported, but the pods must still be restarted")?;

    let is_imported = |it: &(&Path, &Place)| import.receivers.contains_key(&*it.1.part.path);
    let (imported, mut untouched): (Vec<_>, Vec<_>) =
        directories.into_iter().partition(is_imported);
    untouched.retain(|it| it.0 != Path::new(STATE));
    let paths = |list: Vec<(&Path, _)>| list.into_iter().map(|it| it.0.into()).collect();
    Ok(Outcome {
        imported: paths(imported),
        untouched: paths(untouched),
        left_out: import.left_out.into_iter().collect(),
    })
}

impl<'a> Import<'a> {
    fn stage(&mut self, input: impl Read) -> Result<()> {
        let (progress, mut bytes) = (spinner("reading the archive"), 0);
        archive::read(input, |entry, is_export, content| {
            bytes += if let Kind::Regular(length) = entry.kind {
                length
            } else {
                0
            };
            progress.set_message(format!("reading the archive: {}", HumanBytes(bytes)));
            self.add(entry, is_export, content)
        })?;
        ensure!(
            !self.receivers.is_empty(),
            "the archive has none of the node's directories. Make it with `tar -c -C /var/lib .`"
        );
        for (path, remote) in &mut self.receivers {
            stream::write(remote.input(), None).map_err(|it| remote.explain(it.into()))?;
            expect(remote, STAGED).with_context(|| path.display().to_string())?;
        }
        self.pauses.iter_mut().try_for_each(Pause::ensure_holds)
    }

    fn commit(&mut self) -> Result<()> {
        let (_progress, delay) = (
            spinner("putting the files in place"),
            signals::Delay::begin(),
        );
        for remote in self.receivers.values_mut() {
            // If this fails, the end of the command tells why.
            let _ = writeln!(remote.input(), "{COMMIT}").and_then(|()| remote.input().flush());
        }
        drop(delay);
        let outcomes = self.receivers.iter_mut().map(|(path, remote)| {
            let again = || {
                format!(
                    "{} may still have its old data; run the import again with `--replace`",
                    path.display()
                )
            };
            remote.finish().with_context(again)
        });
        Vec::from_iter(outcomes).into_iter().collect()
    }

    /// An archive may have been made in `/` or in `/var/lib`.
    fn absolute(&self, name: &Path, is_export: bool) -> PathBuf {
        let from_root = Path::new("/").join(name);
        let known = self.survey.places.iter().map(|it| &*it.part.path);
        let is_known = known
            .chain([STATE.as_ref()])
            .any(|it| overlap(it, &from_root).is_some());
        if is_export || is_known {
            from_root
        } else {
            Path::new(STATE).join(name)
        }
    }

    /// The place that gets the file of this name, and its path there.
    fn route(&self, name: &Path, is_export: bool) -> Result<(&'a Place, PathBuf), PathBuf> {
        let (real, selection) = (self.absolute(name, is_export), &self.survey.selection);
        let path = public_path(&real);
        // A machine's /var/lib has much that no pod needs, so only what is asked for comes along.
        let is_named = selection
            .only
            .iter()
            .any(|it| it != Path::new(STATE) && path.starts_with(it));
        let place = self.survey.place_of(&path).filter(|it| {
            selection.includes(&path)
                && !is_no_data(&path)
                && (!it.part.is_rest() || is_export || is_named)
        });
        let Some(place) = place else { return Err(path) };
        let inner = if place.part.is_rest() { &real } else { &path };
        Ok((
            place,
            inner.strip_prefix(&place.part.path).unwrap_or(inner).into(),
        ))
    }

    fn add(&mut self, mut entry: Header, is_export: bool, content: &mut dyn Read) -> Result<()> {
        let name = PathBuf::from(&entry.path);
        let (place, path) = match self.route(&name, is_export) {
            Ok(found) => found,
            Err(path) => {
                if matches!(entry.kind, Kind::Regular(_))
                    && self.survey.selection.includes(&path)
                    && !is_no_data(&path)
                {
                    self.left_out.insert(
                        path.iter()
                            .take(if path.starts_with(STATE) { 4 } else { 3 })
                            .collect(),
                    );
                }
                return Ok(());
            }
        };
        // A `DynamicUser=` has a link at its own path, and each archive has /var/lib itself.
        if path.as_os_str().is_empty() && (entry.kind != Kind::Directory || place.part.is_rest()) {
            return Ok(());
        }
        entry.path = path.into();
        if let Kind::HardLink(first) = &mut entry.kind {
            let routed = self
                .route(first.as_ref(), is_export)
                .ok()
                .filter(|it| it.0.part == place.part);
            let problem = || {
                format!(
                    "{} is a hard link to another directory; make the tar with `--hard-dereference`",
                    name.display()
                )
            };
            *first = routed.with_context(problem)?.1.into();
        }
        let remote = self.receiver(place, entry.path.is_empty())?;
        let sent = stream::write(remote.input(), Some(&entry))
            .and_then(|()| io::copy(content, remote.input()));
        match (sent, entry.kind) {
            (Err(error), _) if error.kind() == io::ErrorKind::BrokenPipe => {
                Err(remote.explain(error.into()))
            }
            (Ok(sent), Kind::Regular(length)) if sent != length => {
                anyhow::bail!("the archive ends inside {}", name.display())
            }
            (sent, _) => Ok(sent.map(drop)?),
        }
    }

    fn receiver(&mut self, place: &'a Place, is_whole: bool) -> Result<&mut Remote> {
        let path = place.part.path.as_path();
        if !self.receivers.contains_key(path) {
            let words = [
                ("receive", true),
                ("--replace", self.may_replace),
                ("--whole", is_whole),
            ];
            let command: Vec<_> = words.into_iter().filter(|it| it.1).map(|it| it.0).collect();
            let mut remote = self.survey.open(place, path, &command)?;
            expect(&mut remote, READY)?;
            self.receivers.insert(path, remote);
            self.pauses.extend(self.survey.pause(&[place])?);
        }
        self.receivers.get_mut(path).context("it was just added")
    }
}

/// A tar of a claim has our own files too.
fn is_no_data(path: &Path) -> bool {
    NOT_DATA.iter().any(|it| path.starts_with(it))
        || path
            .iter()
            .any(|it| it.to_string_lossy().starts_with(".pod-roles"))
}

fn expect(remote: &mut Remote, wanted: &str) -> Result<()> {
    let line = remote.line()?;
    ensure!(line == wanted, "the pod has answered `{line}`");
    Ok(())
}
