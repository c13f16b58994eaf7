//! Images of real store paths, and the programs that read them.

use crate::support::images;
use std::fs;

use crate::support::common::ROOT;
use crate::support::images::{Layout, PROGRAM, assert_holds_closure, shell, system};
use serde_json::json;

const COPY: &str = "skopeo --insecure-policy copy --quiet";

#[test]
#[ignore = "nix tier"]
fn skopeo_copies_and_umoci_unpacks_every_form() {
    let (root, work) = (system("one"), tempfile::tempdir().unwrap());
    let image = format!("pod-roles image {root} --name example.org/a:1");
    shell(
        work.path(),
        // This umoci knows no zstd, so skopeo unpacks those layers for it.
        &format!(
            "{image} --output zstd; {image} --output gzip --compression gzip; {image} --stream >tar
            {COPY} --dest-decompress oci:zstd:latest dir:plain
            {COPY} dir:plain oci:from-zstd:latest
            {COPY} oci-archive:tar oci:from-oci:latest
            {COPY} docker-archive:tar:example.org/a:1 oci:from-docker:latest"
        ),
    )
    .exits(0);
    for form in ["gzip", "from-zstd", "from-oci", "from-docker"] {
        let unpack = format!("umoci raw unpack --rootless --image {form}:latest {form}.root");
        shell(work.path(), &unpack).exits(0);
        assert_holds_closure(&work.path().join(format!("{form}.root")), &root);
        let modes =
            format!("chmod -R u+w {form}.root; cd {form}.root; stat -c %a nix nix/store tmp");
        assert_eq!(shell(work.path(), &modes).stdout, "755\n755\n1777\n");
    }
}

#[test]
#[ignore = "nix tier"]
fn the_derivation_builds_in_the_sandbox_what_the_command_writes() {
    let (root, work) = (system("one"), tempfile::tempdir().unwrap());
    let expression = r#"
        { repository, program, root }:
        let
          inherit (builtins) toFile;
          image = arguments: import (repository + "/nix/image.nix") ({
            name = "image";
            system = builtins.currentSystem;
            builder = /. + program;
            roots = [ (builtins.storePath root) ];
          } // arguments);
          built = name: image { inherit name; roots = [ ]; };
        in {
          plain = image { };
          full = image {
            architecture = "aarch64-linux";
            compression = "gzip";
            config.Entrypoint = [ "${built "entry-1.0"}/bin/x" "${built "suffixed"}.old" ];
            config.Env = [ "A=/nix/store/00000000000000000000000000000000-only-text" ];
            contents = [ { path = "/a"; symlink = toFile "suffixed.toml" ""; } ];
            shared = [ { any = [ "--flag=${toFile "part" "${toFile "below" ""}"}" ]; } ];
          };
        }"#;
    fs::write(work.path().join("default.nix"), expression).unwrap();
    let built = shell(
        work.path(),
        // The program under test is linked to this machine's libraries.
        &format!(
            "for a in plain full; do
              nix-build -A $a -o $a --option sandbox true --option sandbox-fallback false \
                --extra-sandbox-paths '/lib /lib64? /usr/lib /usr/lib64?' \
                --argstr repository '{ROOT}' --argstr program '{PROGRAM}' --argstr root {root} >&2
            done
            pod-roles image {root} --output command >&2
            diff -r plain/ command
            test -z \"$(nix-store --query --references full)\"
            umoci raw unpack --rootless --image full:latest root; chmod -R u+w root
            ls root/nix/store | cut -c34- | LC_ALL=C sort >names
            skopeo inspect --config oci:full:latest"
        ),
    );
    assert_eq!(built.exits(0).json()["architecture"], "arm64");
    assert_eq!(
        fs::read_to_string(work.path().join("names"))
            .unwrap()
            .replace('\n', " "),
        "awkward-1.0 below conf entry-1.0 library-2.0 link part suffixed suffixed.toml system "
    );
}

#[test]
#[ignore = "nix tier"]
fn the_umask_and_a_link_to_the_root_change_nothing() {
    let (root, work) = (system("one"), tempfile::tempdir().unwrap());
    let line = format!(
        "ln -s {root} 'a result'
        (umask 077; pod-roles image {root} -o a; pod-roles image {root} --stream >a.tar)
        (umask 000; pod-roles image 'a result' -o b; NIX_BUILD_CORES=1 pod-roles image {root} --stream >b.tar)
        diff -r a b; cmp a.tar b.tar"
    );
    let digests = shell(work.path(), &line).exits(0).stdout;
    let digest = &Layout(work.path().join("a")).index()["manifests"][0]["digest"];
    assert_eq!(digests, format!("{}\n", digest.as_str().unwrap()).repeat(2));
}

#[test]
#[ignore = "nix tier"]
fn the_architecture_is_that_of_the_system_and_settings_may_come_from_any_editor() {
    let work = tempfile::tempdir().unwrap();
    let settings = "\u{feff}{\r\n\"config\": {\"User\": \"7\"}\r\n}\r\n";
    fs::write(work.path().join("settings.json"), settings).unwrap();
    let line = "mkdir top; printf riscv64-linux >top/system; touch top/nixos-version
        pod-roles image $(nix-store --add top) -o own --settings settings.json
        pod-roles image $(nix-store --add top) -o asked --architecture arm64";
    shell(work.path(), line).exits(0);
    let config = |name| Layout(work.path().join(name)).config();
    assert_eq!(config("own")["architecture"], "riscv64");
    assert_eq!(config("own")["config"], json!({ "User": "7" }));
    assert_eq!(config("asked")["architecture"], "arm64");
}

#[test]
#[ignore = "nix tier"]
fn a_terminal_gets_a_progress_bar_and_no_archive() {
    let (root, work) = (system("one"), tempfile::tempdir().unwrap());
    let on_terminal = |flags| {
        let command = format!("stty cols 80 rows 24; pod-roles image {root} {flags}");
        shell(
            work.path(),
            &format!("TERM=xterm script -qec '{command}' /dev/null"),
        )
    };
    for flags in ["--output a", "--stream >a.tar"] {
        assert!(on_terminal(flags).exits(0).stdout.contains('░'));
    }
    assert!(on_terminal("--stream").exits(2).stdout.contains("redirect"));
    let piped = shell(work.path(), &format!("pod-roles image {root} --output a"));
    assert_eq!(piped.exits(0).stderr, "wrote a: 4 layers, 3 reused\n");
}

#[test]
#[ignore = "nix tier"]
fn a_failure_names_its_cause() {
    let (root, work) = (system("one"), tempfile::tempdir().unwrap());
    let absent = "/nix/store/00000000000000000000000000000000-absent";
    for (line, cause) in [
        (format!("pod-roles image {absent} -o a"), absent),
        ("pod-roles image /etc -o a".into(), "not in the Nix store"),
        (
            format!("PATH= '{PROGRAM}' image {root} -o a"),
            "install Nix",
        ),
        (
            format!("pod-roles image {root} -o a --settings no"),
            "cannot read no",
        ),
        (
            format!("pod-roles image {root} --stream >/dev/full"),
            "No space left",
        ),
        (
            format!("pod-roles image {root} --stream | true"),
            "Broken pipe",
        ),
    ] {
        let stderr = shell(work.path(), &line).exits(2).stderr;
        assert!(stderr.contains(cause), "{line}: {stderr}");
    }
    assert!(images::listing(work.path()).is_empty());
}
