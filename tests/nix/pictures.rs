//! Other programs read the pictures of `explain`, and find the names in them as text.

use crate::support::host;
use std::process::Command;

use crate::support::common::Run;

#[test]
#[ignore = "nix tier"]
fn graphviz_and_an_xml_parser_read_the_pictures() {
    let host = host::linked();
    host.write("own.svg", &host.run("explain", "svg").exits(0).stdout);
    host.write("graph.dot", &host.run("explain", "dot").exits(0).stdout);
    let drawn = Run::of(Command::new("dot").arg("-Tsvg").arg(host.path("graph.dot")));
    host.write("drawn.svg", &drawn.exits(0).stdout);
    for picture in ["own.svg", "drawn.svg"] {
        let mut parser = Command::new("xmllint");
        parser
            .args(["--nonet", "--xpath", "string(/)"])
            .arg(host.path(picture));
        let text = Run::of(&mut parser).exits(0).stdout;
        for wanted in [
            r#"a<b>&"c\ (shared)"#,
            "/run/web/a.sock",
            "node-work:81",
            "state-in-role",
            "forgotten",
        ] {
            assert!(text.contains(wanted), "{picture} lacks {wanted}: {text}");
        }
    }
}
