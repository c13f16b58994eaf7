//! What `check` passes, the API server accepts in a dry run.

use std::fs;

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::api_server::ApiServer;
use crate::support::cases::Case;
use crate::support::common::{Run, command};
use crate::support::values::{Setting, case, table};

const SEED: u64 = 1;
const RANDOM_NODES: usize = 60;

/// One or two small mistakes, of the kinds that a hand makes.
fn mistyped(rng: &mut Rng, value: &str) -> String {
    let keys: Vec<_> = "aAeEimkKGB0019..--__/:*+% é".chars().collect();
    let mut chars: Vec<_> = value.chars().collect();
    for _ in 0..rng.usize(1..=2) {
        let at = rng.usize(..=chars.len());
        let end = (at + rng.usize(..2)).min(chars.len());
        let typed = rng.choice(&keys).filter(|_| rng.u8(..4) > 0);
        chars.splice(at..end, typed.copied());
    }
    chars.into_iter().collect()
}

/// A node with every setting, each at a random value that `check` passes.
fn random_node(rng: &mut Rng, settings: &[Setting]) -> Case {
    let mut options = Vec::new();
    for setting in settings {
        let known: Vec<_> = setting.valid.iter().chain(&setting.invalid).collect();
        for _ in 0..6 {
            let value = rng.choice(&known).unwrap();
            options.push(setting.with(&mistyped(rng, value)));
            if case(options.clone()).is_sound() {
                break;
            }
            options.pop();
        }
    }
    case(options)
}

#[test]
#[ignore = "cluster tier"]
fn the_api_server_accepts_what_check_passes() {
    let settings: Vec<_> = table().into_values().collect();
    let valid = settings.iter().flat_map(|setting| {
        let values = setting.valid.iter();
        values.map(|value| case([setting.with(value)]))
    });
    let rng = &mut Rng::with_seed(SEED);
    let random = (0..RANDOM_NODES).map(|_| random_node(rng, &settings));

    let directory = TempDir::new().unwrap();
    let description = directory.path().join("description.json");
    for (number, node) in valid.chain(random).enumerate() {
        let output = directory.path().join(format!("manifests/{number}"));
        fs::write(&description, node.facts().to_string()).unwrap();
        let mut render = command();
        render.args(["render", "manifests"]).arg(&description);
        Run::of(render.arg("--output").arg(&output)).exits(0);
        fs::remove_file(output.join("kustomization.yaml")).unwrap();
    }

    let server = ApiServer::start();
    let dry_run = |path: &str| {
        let mut kubectl = server.kubectl("create --dry-run=server --recursive --filename");
        Run::of(kubectl.arg(directory.path().join(path)))
    };
    let accepted = dry_run("manifests");
    assert_eq!(accepted.status, 0, "{}", accepted.stderr);

    // The server does refuse: it is not only the files that were read.
    let first = directory.path().join("manifests/0/node.yaml");
    fs::write(
        &first,
        fs::read_to_string(&first).unwrap().replace("10Gi", "0Gi"),
    )
    .unwrap();
    dry_run("manifests/0").exits(1);
}
