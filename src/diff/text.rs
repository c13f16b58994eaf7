//! A diff for people. It is Markdown, so it can stand in a pull request.

use super::{Change, Diff};

/// A new nixpkgs gives hundreds of reasons. The JSON has them all.
const MOST_REASONS: usize = 12;

impl Diff {
    pub fn markdown(&self) -> String {
        if self.changes_nothing() {
            return format!("The next apply of `{}` changes nothing.\n", self.node);
        }
        let dangers = self
            .dangers
            .iter()
            .map(|it| format!("- `{}`: {}\n", it.kind, it.message));
        let pods = self.pods.iter().map(|pod| {
            let change = match pod.change {
                Change::Added => "is new",
                Change::Removed => "is removed",
                Change::Restarts => "**restarts**",
                Change::Changed | Change::Unchanged => "keeps running",
            };
            let shown = pod.reasons.iter().take(MOST_REASONS);
            let mut reasons: String = shown.map(|it| format!("  - {it}\n")).collect();
            if pod.reasons.len() > MOST_REASONS {
                reasons += &format!("  - and {} more\n", pod.reasons.len() - MOST_REASONS);
            }
            format!("- `{}` {change}\n{reasons}", pod.deployment)
        });
        let objects = self.objects.iter().map(|object| {
            let change = match object.change {
                Change::Added => "is new",
                Change::Removed if !object.is_pruned => {
                    "leaves the manifests, and stays in the cluster"
                }
                Change::Removed => "is removed",
                _ => "changes",
            };
            format!("- {} `{}` {change}\n", object.kind, object.name)
        });
        let sections: [(_, String); 3] = [
            ("Dangers", dangers.collect()),
            ("Pods", pods.collect()),
            ("Other objects", objects.collect()),
        ];
        let filled = sections.iter().filter(|(_, lines)| !lines.is_empty());
        let sections: Vec<_> = filled
            .map(|(title, lines)| format!("### {title}\n\n{lines}"))
            .collect();
        sections.join("\n")
    }
}
