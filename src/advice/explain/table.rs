//! The overview as text in columns.

use super::overview::{Entry, Overview};

pub fn lines(overview: &Overview) -> Vec<String> {
    let mut rows =
        vec![["POD", "REPLICAS", "IMAGE", "UNITS", "PORTS", "SECRETS"].map(String::from)];
    for pod in &overview.pods {
        let columns = [
            vec![pod.name.clone()],
            vec![pod.replicas.to_string()],
            vec![pod.image.clone()],
            pod.units.iter().map(Entry::label).collect(),
            pod.ports.clone(),
            pod.secrets.clone(),
        ];
        let height = columns.iter().map(Vec::len).max().unwrap_or(1);
        let row = |index| {
            columns
                .each_ref()
                .map(|cells| cells.get(index).cloned().unwrap_or_default())
        };
        rows.extend((0..height).map(row));
    }
    let mut lines = aligned(&rows);

    let mut rows = vec![["FROM", "TO", "THROUGH", "FINDING"].map(String::from)];
    let end = |pod: usize, unit: Option<usize>| {
        let pod = &overview.pods[pod];
        unit.map_or(pod.name.clone(), |unit| {
            format!("{}/{}", pod.name, pod.units[unit].name)
        })
    };
    for (pod, unit, need) in overview.needs() {
        let to = need.target.map_or("-".into(), |to| end(to.pod, to.unit));
        let finding = need.verdict.remark().unwrap_or("-".into());
        rows.push([end(pod, Some(unit)), to, need.what.clone(), finding]);
    }
    if rows.len() > 1 {
        lines.push(String::new());
        lines.extend(aligned(&rows));
    }
    if !overview.unclassified.is_empty() {
        lines.push(format!(
            "\nIn no list: {}",
            overview.unclassified.join(", ")
        ));
    }
    lines
}

fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
