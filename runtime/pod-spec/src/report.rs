//! What `pod-init unit report` tells `deploy` about each unit that is not well.

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Trouble {
    pub container: String,
    /// A sentence that names the unit.
    pub reason: String,
    pub severity: Severity,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum Severity {
    /// It may be up soon.
    Starting,
    /// It has failed, keeps crashing, or waits for a decision of the operator.
    Stuck,
    /// The last run of a job has failed. The pod does not depend on it.
    FailedJob,
}
