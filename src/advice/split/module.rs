//! The text of the module that `split` writes.

use sha2::{Digest, Sha256};

use super::Draft;
use super::claims::KEPT_MODE;
use crate::node::pod_roles;
use crate::rules::definitions::paste;

/// By this key a later run leaves the module out of the node, wherever the node imports it.
pub const KEY: &str = "pod-roles/split";

/// What the first evaluation adds. A value that does not come out is the operator's own choice.
///
/// The operator's modules may set the class or the size of a volume that an earlier split wrote.
/// Without that split such a volume has no path, so it gets one below [`NO_PATH`].
pub const FIRST_TRIAL: &str = r#"{ lib, ... }: {
  config.fediversity.k8s = { runtime = lib.mkDefault "native"; podSecurity = lib.mkDefault "restricted"; };
  options.fediversity.k8s.volumes = lib.mkOption {
    type = lib.types.attrsOf (lib.types.submodule ({ name, ... }: { path = lib.mkOptionDefault "/no path/${name}"; }));
  };
}"#;
pub(super) const NO_PATH: &str = "/no path/";

const CHECKSUM: &str = "# Checksum of the lines below: ";
const WIDTH: usize = 100;

/// A comment, and the definitions that it explains.
struct Paragraph {
    comment: String,
    lines: Vec<String>,
}

impl Draft {
    /// The module with no key, to try it on the node.
    pub fn trial(&self) -> String {
        let lines: Vec<_> = self
            .paragraphs()
            .into_iter()
            .flat_map(|it| it.lines)
            .collect();
        format!("{{ lib, ... }}: {{\n{}\n}}", lines.join("\n"))
    }

    /// The file, in the layout of nixfmt.
    pub fn module(&self) -> String {
        let key = Paragraph {
            comment: "By this name, `pod-roles split` sees the node without this module.".into(),
            lines: vec![paste::definition(&["key"], &paste::string(KEY))],
        };
        let (mut top, mut groups) = (vec![key], [("podRoles", Vec::new()), ("k8s", Vec::new())]);
        for mut paragraph in self.paragraphs() {
            let prefix = |group: &str| format!("fediversity.{group}.");
            let is_in = |group: &str| {
                paragraph
                    .lines
                    .iter()
                    .all(|it| it.starts_with(&prefix(group)))
            };
            match groups.iter_mut().find(|(group, _)| is_in(group)) {
                Some((group, paragraphs)) => {
                    paragraph
                        .lines
                        .iter_mut()
                        .for_each(|it| it.replace_range(..prefix(group).len(), ""));
                    paragraphs.push(paragraph);
                }
                None => top.push(paragraph),
            }
        }
        let mut blocks = vec![text(&top[..1], "  ")];
        for (group, paragraphs) in groups.iter().filter(|(_, it)| !it.is_empty()) {
            blocks.push(format!(
                "  fediversity.{group} = {{\n{}  }};\n",
                text(paragraphs, "    ")
            ));
        }
        blocks.extend((top.len() > 1).then(|| text(&top[1..], "  ")));
        let mut body = format!("{{\n{}}}\n", blocks.join("\n"));
        if nix_source::has_token(&body, "lib") {
            body.insert_str(0, "{ lib, ... }:\n");
        }
        format!(
            "# Written by `pod-roles split`. You may edit it, and then no later run replaces it.\n{CHECKSUM}{}\n{body}",
            checksum(&body)
        )
    }

    fn paragraphs(&self) -> Vec<Paragraph> {
        let mut paragraphs = Vec::new();
        let mut add = |comment: String, line: String| match paragraphs.last_mut() {
            Some(Paragraph {
                comment: last,
                lines,
            }) if *last == comment && group_of(&lines[0]) == group_of(&line) => lines.push(line),
            _ => paragraphs.push(Paragraph {
                comment,
                lines: vec![line],
            }),
        };
        let k8s = |below: &[&str], value: &str| {
            paste::definition(
                &[&["fediversity", "k8s"], below].concat(),
                &paste::string(value),
            )
        };
        let list = |below: &[&str], units: Vec<&String>| {
            paste::definition(
                &pod_roles(below),
                &paste::strings(units.into_iter().map(String::as_str)),
            )
        };

        for (role, (replicas, units)) in &self.roles {
            let mut comment = format!("As `--scale {}={replicas}` asked.", units[0]);
            if let Some(reason) = self.role_reasons.get(role) {
                comment.clone_from(reason);
            } else if units.len() > 1 {
                comment += " The other units are its steps, or need the files of its database.";
            }
            add(
                comment.clone(),
                paste::definition(
                    &pod_roles(&["roles", role, "replicas"]),
                    &replicas.to_string(),
                ),
            );
            add(comment, list(&["units", role], units.iter().collect()));
        }
        if !self.main_units.is_empty() {
            add(
                "These run once, in the main pod.".into(),
                list(&["mainUnits"], self.main_units.iter().collect()),
            );
        }
        let lists = [
            ("sharedUnits", &self.shared_units, "These run in every pod."),
            (
                "machineUnits",
                &self.machine_units,
                "These belong to the machine, and run in no pod.",
            ),
        ];
        for (option, units, comment) in lists.into_iter().filter(|it| !it.1.is_empty()) {
            let reasons: String = units
                .iter()
                .map(|(unit, reason)| format!("\n{unit}: {reason}."))
                .collect();
            add(
                format!("{comment}{reasons}"),
                list(&[option], units.keys().collect()),
            );
        }

        if self.sets_runtime {
            add(
                "Each unit is an ordinary container.".into(),
                k8s(&["runtime"], "native"),
            );
        }
        for (pod, reason) in &self.booting {
            add(
                format!("This pod boots systemd, and so needs a privileged namespace: {reason}."),
                k8s(&["pods", pod, "runtime"], "systemd"),
            );
        }
        match &self.needs_root {
            _ if !self.is_all_native || !self.booting.is_empty() => {}
            Some(reason) => add(format!("{reason}."), k8s(&["podSecurity"], "baseline")),
            None if self.sets_level => add(
                "No container of a native pod needs root.".into(),
                k8s(&["podSecurity"], "restricted"),
            ),
            None => {}
        }
        for (name, it) in &self.bridges {
            add(
                format!("{}.", it.reason),
                paste::new_bridge(name, &it.value),
            );
        }
        for (name, it) in &self.volumes {
            let pods = paste::pod_list(it.value.pods.iter().map(String::as_str));
            let (mut comment, mut fields) = (
                format!("{}.", it.reason),
                format!("path = {}; pods = {pods};", paste::string(&it.value.path)),
            );
            if it.value.read_write_many {
                comment += &format!("\n{KEPT_MODE}.");
                fields += " readWriteMany = true;";
            }
            if it.value.one_host {
                fields += " oneHost = true;";
            }
            let option = ["fediversity", "k8s", "volumes", name];
            add(
                comment,
                paste::definition(&option, &format!("{{ {fields} }}")),
            );
        }
        for (option, it) in &self.lines {
            add(
                format!("{}.", it.reason),
                format!("{option} = {};", it.value),
            );
        }
        paragraphs
    }
}

/// `fediversity.k8s` or `systemd.services`.
fn group_of(line: &str) -> Vec<&str> {
    line.split('.').take(2).collect()
}

fn text(paragraphs: &[Paragraph], indent: &str) -> String {
    let one = |paragraph: &Paragraph| {
        let comment = paragraph
            .comment
            .split(['\n', '\r'])
            .flat_map(|line| wrapped(line, WIDTH - indent.len() - 2));
        let lines = paragraph
            .lines
            .iter()
            .flat_map(|line| nix_source::expanded(line));
        let all = comment.map(|line| format!("# {line}")).chain(lines);
        all.map(|line| format!("{indent}{line}\n"))
            .collect::<String>()
    };
    paragraphs.iter().map(one).collect::<Vec<_>>().join("\n")
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + 1 + word.len() <= width => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// White space does not count, so neither a formatter nor git's line endings change it.
fn checksum(body: &str) -> String {
    let words: Vec<_> = body.split_whitespace().collect();
    let digest = Sha256::digest(words.join(" "));
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Whether `text` is a module that `split` wrote, and nobody has edited since.
pub fn is_unchanged(text: &str) -> bool {
    let Some((head, rest)) = text.split_once(CHECKSUM) else {
        return false;
    };
    let (stated, body) = rest.split_once('\n').unwrap_or_default();
    head.lines().count() == 1 && stated.trim() == checksum(body)
}
