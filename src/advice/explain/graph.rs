//! The overview for Graphviz and for Mermaid. Ids are numbers, so names stand only in labels.

use super::overview::{Need, Overview, PodView, Verdict};

/// A need that no other pod meets is a loop at its unit.
struct Edge<'a> {
    from: String,
    to: String,
    need: &'a Need,
}

fn edges(overview: &Overview) -> Vec<Edge<'_>> {
    let edge = |(pod, unit, need): (usize, usize, _)| {
        let need: &Need = need;
        let from = format!("u{pod}_{unit}");
        let to = match need.target {
            Some(to) => to
                .unit
                .map_or(format!("p{}", to.pod), |unit| format!("u{}_{unit}", to.pod)),
            None => from.clone(),
        };
        Edge { from, to, need }
    };
    overview.needs().map(edge).collect()
}

/// The id and the lines of each box of a pod. The first describes the pod.
fn boxes(index: usize, pod: &PodView) -> Vec<(String, Vec<String>)> {
    let about = [pod.summary()].into_iter().chain(pod.details()).collect();
    let units = pod.units.iter().enumerate();
    let units = units.map(|(at, unit)| (format!("u{index}_{at}"), vec![unit.label()]));
    [(format!("p{index}"), about)]
        .into_iter()
        .chain(units)
        .collect()
}

fn edge_lines(need: &Need) -> Vec<String> {
    [need.what.clone()]
        .into_iter()
        .chain(need.verdict.remark())
        .collect()
}

fn unclassified(overview: &Overview) -> Option<Vec<String>> {
    let names = &overview.unclassified;
    (!names.is_empty()).then(|| [&["in no list:".into()], &names[..]].concat())
}

pub fn dot(overview: &Overview) -> Vec<String> {
    let quoted = |lines: &[String]| {
        let escape = |line: &String| {
            line.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('&', "&amp;")
        };
        format!(
            "\"{}\"",
            lines.iter().map(escape).collect::<Vec<_>>().join("\\n")
        )
    };
    let mut lines = vec![
        format!(
            "digraph {} {{",
            quoted(std::slice::from_ref(&overview.node))
        ),
        "  graph [rankdir=RL, fontname=\"sans-serif\", style=rounded]".into(),
        "  node [shape=box, fontname=\"sans-serif\"]".into(),
        "  edge [fontname=\"sans-serif\", fontsize=11]".into(),
    ];
    for (index, pod) in overview.pods.iter().enumerate() {
        lines.push(format!("  subgraph cluster_{index} {{"));
        lines.push(format!(
            "    label={}",
            quoted(std::slice::from_ref(&pod.name))
        ));
        for (at, (id, text)) in boxes(index, pod).iter().enumerate() {
            let shape = if at == 0 { ", shape=plain" } else { "" };
            lines.push(format!("    {id} [label={}{shape}]", quoted(text)));
        }
        lines.push("  }".into());
    }
    let unclassified = unclassified(overview);
    lines
        .extend(unclassified.map(|text| format!("  open [label={}, style=dashed]", quoted(&text))));
    for Edge { from, to, need } in edges(overview) {
        let (label, colour) = (quoted(&edge_lines(need)), need.verdict.colour());
        let style = if need.verdict == Verdict::Fine {
            "solid"
        } else {
            "dashed"
        };
        lines.push(format!(
            "  {from} -> {to} [label={label}, style={style}, color=\"{colour}\", fontcolor=\"{colour}\"]"
        ));
    }
    lines.push("}".into());
    lines
}

pub fn mermaid(overview: &Overview) -> Vec<String> {
    let quoted = |lines: &[String]| {
        let escape = |c: char| match c {
            _ if c.is_alphanumeric() || " ()/.,-_=@".contains(c) => c.to_string(),
            _ => format!("#{};", u32::from(c)),
        };
        let lines = lines
            .iter()
            .map(|line| line.chars().map(escape).collect::<String>());
        format!("\"{}\"", lines.collect::<Vec<_>>().join("<br>"))
    };
    let mut lines = vec!["flowchart RL".to_owned()];
    for (index, pod) in overview.pods.iter().enumerate() {
        lines.push(format!(
            "  subgraph pod{index}[{}]",
            quoted(std::slice::from_ref(&pod.name))
        ));
        for (at, (id, text)) in boxes(index, pod).iter().enumerate() {
            let (open, close) = if at == 0 { ("(", ")") } else { ("[", "]") };
            lines.push(format!("    {id}{open}{}{close}", quoted(text)));
        }
        lines.push("  end".into());
    }
    lines.extend(unclassified(overview).map(|text| format!("  open[{}]", quoted(&text))));
    for (index, Edge { from, to, need }) in edges(overview).into_iter().enumerate() {
        let (label, colour) = (quoted(&edge_lines(need)), need.verdict.colour());
        let arrow = if need.verdict == Verdict::Fine {
            "-->"
        } else {
            "-.->"
        };
        lines.push(format!("  {from} {arrow}|{label}| {to}"));
        lines.push(format!(
            "  linkStyle {index} stroke:{colour},color:{colour}"
        ));
    }
    lines
}
