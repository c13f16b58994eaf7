//! `split` on the small servers of `tests/data/servers`. The first lines of each say what must happen.
//!
//! - `# flags: …` are further flags, and `# exits: 1` says that nothing is written.
//! - `# says: TEXT` asks for the text in the output, and `# begins: TEXT` for it at the start.
//! - `# module: TEXT` and `# manifests: TEXT` ask for it in those, whatever the white space.
//! - `not` before one of these turns it round.

use std::fs;
use std::path::Path;

use crate::support::common::{directory_with, in_repo, pod_roles_in};

fn faults(text: &str) -> Vec<String> {
    let comments = text.lines().skip(1).map_while(|it| it.strip_prefix("# "));
    let headers: Vec<_> = comments.map(|it| it.split_once(": ").unwrap()).collect();
    let header = |key| headers.iter().find(|it| it.0 == key).map(|it| it.1);
    let directory = directory_with(&[("node.nix", text)]);
    let flags = header("flags").map_or(String::new(), |it| format!(" {it}"));
    let run = pod_roles_in(
        &directory,
        &format!("split node.nix --output pods.nix --write{flags}"),
    );
    let run = run.exits(header("exits").map_or(0, |it| it.parse().unwrap()));
    let said = run.stderr + &run.stdout;

    let read = |path: &Path| {
        let text = fs::read_to_string(directory.path().join(path)).unwrap_or_default();
        let lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
        lines
            .flat_map(str::split_whitespace)
            .map(|it| format!("{it} "))
            .collect::<String>()
    };
    let module = read("pods.nix".as_ref());
    assert_eq!(module.is_empty(), header("exits").is_some());
    let mut manifests = String::new();
    if headers.iter().any(|it| it.0.ends_with("manifests")) {
        pod_roles_in(&directory, "generate node.nix --output out").exits(0);
        let files = fs::read_dir(directory.path().join("out/manifests")).unwrap();
        manifests.extend(files.map(|it| read(&it.unwrap().path())));
    }
    let fault = |&(key, part): &(&str, &str)| {
        let (whole, holds) = match key.trim_start_matches("not ") {
            "flags" | "exits" => return None,
            "begins" => (&said, said.starts_with(part)),
            "says" => (&said, said.contains(part)),
            "module" => (&module, module.contains(part)),
            "manifests" => (&manifests, manifests.contains(part)),
            other => panic!("no header is called {other}"),
        };
        (holds == key.starts_with("not "))
            .then(|| format!("`{key}: {part}` does not hold for:\n{whole}"))
    };
    headers.iter().filter_map(fault).collect()
}

/// A case that imports from Nix's search path needs sops-nix there.
fn check_all(with_search_path: bool) {
    let mut failures = Vec::new();
    for entry in fs::read_dir(in_repo("tests/data/servers")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        if text.contains("imports = [ <") == with_search_path {
            let found =
                std::panic::catch_unwind(|| faults(&text)).unwrap_or(vec!["see above".into()]);
            failures.extend(found.iter().map(|it| format!("{}: {it}", path.display())));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
#[ignore = "nixos tier"]
fn each_server_splits_as_its_first_lines_say() {
    check_all(false);
}

#[test]
#[ignore = "nixos tier"]
fn so_do_those_with_sops_nix_and_agenix() {
    check_all(true);
}
