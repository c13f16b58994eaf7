//! containerd imports both forms of an image.

use crate::support::images::{assert_holds_closure, shell, system};

#[test]
#[ignore = "cluster tier"]
fn containerd_imports_and_unpacks_the_layout_and_the_stream() {
    let root = system("one");
    let image = format!("pod-roles image {root} --name example.org/node:1");
    for archive in [
        format!("{image} --stream"),
        format!("{image} --output out >&2; tar -C out -c ."),
    ] {
        let work = tempfile::tempdir().unwrap();
        let config = r#"version = 3
            disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime",
              "io.containerd.cri.v1.images", "io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri"]"#;
        std::fs::write(work.path().join("config.toml"), config).unwrap();
        // containerd has a /run of its own, and ends with the namespaces.
        let script = format!(
            "mount -t tmpfs none /run
            containerd --config config.toml --root /run/root 2>log &
            for _ in $(seq 600); do test -S /run/containerd/containerd.sock || sleep 0.1; done
            ({archive}) | ctr images import -
            mkdir mounted; ctr images mount example.org/node:1 mounted; cp -a mounted root"
        );
        let unshare = "unshare --mount --net --pid --fork --kill-child --mount-proc";
        shell(
            work.path(),
            &format!("{unshare} bash -euo pipefail -c '{script}'"),
        )
        .exits(0);
        assert_holds_closure(&work.path().join("root"), &root);
    }
}
