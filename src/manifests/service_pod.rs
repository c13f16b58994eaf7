//! The pod of a role that runs the image of a modular service.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::object::Object;
use crate::plan::{Plan, Role, Service};

pub fn spec(_plan: &Plan, _name: &str, role: &Role, _service: &Service) -> PodSpec {
    PodSpec {
        containers: vec![Container {
            name: "service".into(),
            image: Some(role.image.clone()),
            ..Default::default()
        }],
        ..Default::default()
    }
}

pub fn objects(_plan: &Plan, _name: &str, _role: &Role, _service: &Service) -> Vec<Object> {
    Vec::new()
}
