//! The sidecar that tells the replicas of a role about each other.

use k8s_openapi::api::core::v1::PodSpec;

use super::object::Object;
use crate::plan::{Plan, Role};

pub fn attach(_plan: &Plan, _name: &str, _role: &Role, _spec: &mut PodSpec) {}

pub fn objects(_plan: &Plan, _name: &str, _role: &Role) -> Vec<Object> {
    Vec::new()
}
