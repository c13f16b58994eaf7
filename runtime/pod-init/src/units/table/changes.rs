//! The changes of the table that can be asked for, and who may ask for each.

use pod_spec::native::{Container, PathRules};
use serde::{Deserialize, Serialize};
use systemd_unit::{Name, Relation};

use super::{Outcome, Pause, Record, State, Table};
use crate::units::Pod;
use crate::units::systemctl::{NOT_PERMITTED, Request, submit};
use crate::volumes::tree::own_uid;

#[derive(Deserialize, Serialize)]
pub enum Change {
    Nothing,
    /// From the unit's runner. `records` is the one that it last saw, and the one to take its place.
    Publish {
        unit: String,
        records: Box<(Record, Record)>,
        effects: Vec<Effect>,
    },
    /// From `systemctl`.
    Control(Control, Vec<String>),
    /// From `pod-init data pause`, in the container that holds the table.
    Pause(u64, Pause),
}

/// What a unit does to others. Its definition says which those are, so a runner cannot choose them.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Effect {
    /// With the number of the runner's directory.
    Enter(u64),
    Leave,
    Restart,
    RestartRunning,
    StartUpheld,
    /// With whether the unit returns.
    ReleaseBound(bool),
    OnFailure,
    OnSuccess,
    /// Of a timer, a socket or a path.
    Fire,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum Control {
    Job(Request),
    /// The signal, and whether it is for the main process alone.
    Kill(i32, bool),
    ResetFailed,
}

/// Whether there is a job to wait for. The error is an exit status of `systemctl`, and its reason.
pub type Receipt = Result<bool, (u8, String)>;

#[derive(Deserialize, PartialEq, Serialize)]
pub enum Answer {
    /// With one receipt for each unit of a [`Change::Control`].
    Done(Vec<Receipt>),
    /// The record has changed since the runner saw it.
    Stale,
    Refused(String),
}

impl Table {
    pub(super) fn apply(&mut self, pod: &Pod, change: Change, uid: u32) -> Answer {
        match change {
            Change::Nothing => {}
            Change::Publish {
                unit,
                records,
                effects,
            } => {
                let container = pod.layout.container_of(&unit);
                let Some(container) = container.filter(|it| uid == 0 || uid == it.uid) else {
                    return Answer::Refused(format!("the uid {uid} does not run {unit}"));
                };
                if self.get(&unit) != records.0 {
                    return Answer::Stale;
                }
                *self.record(&unit) = records.1;
                for effect in effects {
                    self.take_effect(pod, container, &unit, effect);
                }
            }
            Change::Pause(..) if uid != own_uid() => {
                return Answer::Refused(format!("the uid {uid} may pause no unit"));
            }
            Change::Pause(id, pause) => {
                let running = pod.store.read().map(|it| it.running).unwrap_or_default();
                let before = std::mem::replace(&mut self.running, running);
                self.pause(&pod.layout, id, pause);
                self.running = before;
            }
            Change::Control(control, units) => {
                let receipts = units.iter().map(|it| self.control(pod, control, it, uid));
                return Answer::Done(receipts.collect());
            }
        }
        Answer::Done(Vec::new())
    }

    fn take_effect(&mut self, pod: &Pod, container: &Container, unit: &str, effect: Effect) {
        let (layout, graph) = (&pod.layout, &pod.layout.graph);
        let mut hook = |relation| {
            graph
                .related(unit, relation)
                .for_each(|it| self.trigger(layout, it, unit))
        };
        match effect {
            Effect::OnFailure => hook(Relation::OnFailure),
            Effect::OnSuccess => hook(Relation::OnSuccess),
            Effect::Enter(directory) => self.enter(layout, container, directory),
            Effect::Leave => self.leave(container),
            Effect::Restart => self.restart(layout, unit),
            Effect::RestartRunning => self.restart_running(layout, unit),
            Effect::ReleaseBound(returns) => self.release_bound(layout, unit, returns),
            Effect::StartUpheld => {
                for other in graph.related(unit, Relation::Upholds) {
                    if self.get(other).is_idle() {
                        self.start(layout, other);
                    }
                }
            }
            Effect::Fire => {
                let target = layout.units.get(unit).and_then(|it| it.triggers());
                match (
                    target.as_deref().map(|it| graph.resolve(it)),
                    Name::new(unit).kind,
                ) {
                    (Some(target), "socket") => self.start(layout, target),
                    (Some(target), _) => self.trigger(layout, target, unit),
                    (None, _) => {}
                }
            }
        }
    }

    fn control(&mut self, pod: &Pod, control: Control, unit: &str, uid: u32) -> Receipt {
        if !may_control(pod, control, unit, uid) {
            let way = pod.layout.container_of(unit);
            let way = way.map_or(String::new(), |it| {
                format!(": pass `-c {}` to kubectl", it.name)
            });
            return Err((
                NOT_PERMITTED,
                format!("obeys only root and its own user{way}"),
            ));
        }
        match (control, self.units.get_mut(unit)) {
            (Control::Job(request), _) => {
                return submit(pod, self, request, unit).map_err(|it| (it.0, it.1.into()));
            }
            (Control::Kill(signal, is_for_main), Some(record))
                if Name::new(unit).kind == "service" && !record.state.is_down() =>
            {
                record.signals.push((signal, is_for_main));
            }
            (Control::ResetFailed, Some(record)) if record.state == State::Failed => {
                (record.state, record.outcome) = (State::Inactive, Outcome::Success);
            }
            _ => {}
        }
        Ok(false)
    }
}

fn may_control(pod: &Pod, control: Control, unit: &str, uid: u32) -> bool {
    let layout = &pod.layout;
    let is_own = |it: &Container| it.identity.uid == uid;
    // A target is the user's if all that it starts is.
    let owns = || match layout.container_of(unit) {
        Some(container) => is_own(container),
        None if Name::new(unit).kind == "target" => {
            let started = layout.graph.pulled_in(unit);
            let started: Vec<_> = started
                .iter()
                .filter_map(|it| layout.container_of(it))
                .collect();
            !started.is_empty() && started.into_iter().all(is_own)
        }
        // Nothing happens to a unit that the pod does not have.
        None => true,
    };
    // Without root, the container that writes a secret runs as its owner, and restarts its readers.
    let keeps_its_secret = || {
        let secrets = PathRules::of(&pod.native, layout).secrets;
        let mut own = secrets.iter().filter(|it| it.keeper.0 == uid);
        matches!(
            control,
            Control::Job(Request::Restart | Request::TryRestart)
        ) && own.any(|it| {
            it.secret
                .restart_units
                .iter()
                .any(|it| layout.graph.resolve(it) == unit)
        })
    };
    uid == 0 || owns() || keeps_its_secret()
}
