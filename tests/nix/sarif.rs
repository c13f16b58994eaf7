//! The SARIF report, against the schema that `checks/setup/all` installs.

use std::path::Path;
use std::process::Command;

use crate::support::common::{Run, directory_with, example, pod_roles_in};
use serde_json::json;

#[test]
#[ignore = "nix tier"]
fn sarif_validates_against_its_schema() {
    let schema = Path::new(&std::env::var_os("POD_ROLES_TOOLS").unwrap()).join("sarif-schema.json");
    let doubled = example("mastodon").replace(r#""postgresql-setup""#, r#""mastodon-sidekiq-all""#);
    let directory = directory_with(&[
        ("узел#1.nix", &doubled),
        ("sound.nix", &example("web-worker")),
    ]);
    let validate = |log: &str| {
        let file = directory.path().join("log.sarif");
        std::fs::write(&file, log).unwrap();
        Run::of(Command::new("jsonschema").arg("-i").arg(file).arg(&schema))
    };

    validate(
        &pod_roles_in(&directory, "check sound.nix --no-eval --format sarif")
            .exits(0)
            .stdout,
    )
    .exits(0);
    let run = pod_roles_in(&directory, "check узел#1.nix --no-eval --format sarif").exits(1);
    validate(&run.stdout).exits(0);
    validate(
        &run.stdout
            .replace(r#""level": "error""#, r#""level": "bad""#),
    )
    .exits(1);

    let result = &run.json()["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "unit-in-two-lists");
    let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
    assert_eq!(uri, &json!("%D1%83%D0%B7%D0%B5%D0%BB%231.nix"));
    assert_eq!(result["relatedLocations"].as_array().unwrap().len(), 1);
}
