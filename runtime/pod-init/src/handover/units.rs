//! Holds a unit back while an earlier pod may still run it, or while it would not find its data.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use pod_spec::handover::{Need, UnitDirectories};

use super::cluster::{Cluster, View};
use super::ledger::State;
use super::pods::Pod;
use crate::held::Reasons;

pub struct Units<'a> {
    pub cluster: &'a Cluster<'a>,
    /// `main`, or the name of the role.
    pub component: &'a str,
    /// Whether a unit must also wait for the earlier pods of its own Deployment.
    pub runs_once: bool,
    /// Those of this pod's stores.
    pub needs: Vec<Need>,
    /// The units for which a server outside the node stands in, in this pod.
    pub externals: BTreeSet<&'a str>,
    /// The units that are still held. One that has been let go is never held again.
    pub held: UnitDirectories,
}

impl Units<'_> {
    /// Lets go of the units that may start, and tells why the others may not.
    pub fn step(&mut self) -> Result<Reasons> {
        loop {
            let mut reasons = self.running_elsewhere()?;
            // Such a pod keeps no data, and may not write the ledger.
            let is_stateless = self.needs.is_empty() && self.externals.is_empty();
            if is_stateless || self.record_all(&mut reasons)? {
                self.held.retain(|unit, _| reasons.contains_key(unit));
                return Ok(reasons);
            }
        }
    }

    fn record_all(&self, reasons: &mut Reasons) -> Result<bool> {
        let mut view = self.cluster.view()?;
        let mut externals = self.externals.iter();
        let switch = externals.find_map(|it| self.record_external(&mut view, it));
        for (unit, directories) in &self.held {
            if !reasons.contains_key(unit) {
                let reason = switch.clone();
                let reason = reason.or_else(|| self.record(&mut view, unit, directories));
                reasons.extend(reason.map(|it| (unit.clone(), it)));
            }
        }
        self.cluster.save(view)
    }

    /// Records that the unit is outside the node now, unless its data may still be here.
    fn record_external(&self, view: &mut View, unit: &str) -> Option<String> {
        let answer = format!("external {unit}");
        let has_data =
            view.ledger.units.contains_key(unit) || self.cluster.has_unrecorded_past(view);
        if has_data && !view.ledger.external.contains(unit) && !view.take_answer(&answer) {
            return Some(format!(
                "would use a server outside the node in the place of {unit}, whose data may still be on the node's claims. Apply the earlier manifests again, or copy the data to that server and run: {}",
                self.cluster.answer_command(&answer)
            ));
        }
        view.ledger.external.insert(unit.into());
        None
    }

    /// A pod waits only for earlier ones, so no two wait for each other.
    fn running_elsewhere(&self) -> Result<Reasons> {
        let Cluster { pod, node, .. } = self.cluster;
        let (pods, layout) = (self.cluster.pods()?, self.cluster.layout()?);
        let own = pods.iter().find(|it| it.name() == pod);
        let is_earlier = |other: &&Pod| {
            own.is_none_or(|own| other.age() < own.age())
                && (self.runs_once || other.component() != self.component)
        };
        let reason = |unit: &String| {
            let mut earlier = pods.iter().filter(is_earlier);
            let other = earlier.find(|it| it.may_run(unit, &layout))?;
            let other = match own.is_some_and(|own| other.is_twin_of(own)) {
                true => format!(
                    "the replica {}. To scale this role, raise its `replicas` in the configuration",
                    other.name()
                ),
                false => other.how_it_ends(&self.cluster.kubectl(), node, &layout),
            };
            Some((
                unit.clone(),
                format!("must not run twice, and waits for {other}"),
            ))
        };
        Ok(self.held.keys().filter_map(reason).collect())
    }

    /// Records where the unit's directories lie, unless it would leave data behind.
    fn record(
        &self,
        view: &mut View,
        unit: &str,
        directories: &BTreeSet<PathBuf>,
    ) -> Option<String> {
        let on_store = |path: &PathBuf| {
            let need = self.needs.iter().find(|it| it.covers(path))?;
            Some((path.clone(), need.store.clone()))
        };
        let now: BTreeMap<_, _> = directories.iter().filter_map(on_store).collect();
        let before = view.ledger.units.get(unit).cloned().unwrap_or_default();
        let gained = now.keys().find(|it| !before.contains_key(*it));
        let left_behind = |(path, store): (&PathBuf, &String)| {
            let holds = |store: &str| {
                let entries = view.ledger.stores.get(store);
                entries.is_some_and(|it| it.state(path) == State::Holds)
            };
            let shown = path.display();
            match (directories.contains(path), now.get(path)) {
                (false, _) => gained.map(|new| {
                    format!(
                        "kept its data in {shown}, and would now use {}",
                        new.display()
                    )
                }),
                (true, Some(new)) if new == store => None,
                // `check` has judged what a unit leaves in the main pod when it goes to a role.
                (true, None) if *store == self.cluster.node => None,
                (true, _) => holds(store).then(|| {
                    format!(
                        "would not find what it kept in {shown}, which stays on the claim {store}"
                    )
                }),
            }
        };
        let answer = format!("start {unit}");
        let returns = view.ledger.external.contains(unit);
        let returns =
            returns.then(|| "would lack what was written to the server outside the node".into());
        if let Some(trouble) = before.iter().find_map(left_behind).or(returns)
            && !view.take_answer(&answer)
        {
            return Some(format!(
                "{trouble}. Apply the earlier manifests again, or put the data in place and run: {}",
                self.cluster.answer_command(&answer)
            ));
        }
        view.ledger.external.remove(unit);
        view.ledger.units.insert(unit.into(), now);
        view.ledger.units.retain(|_, it| !it.is_empty());
        None
    }
}
