//! The help for a server that listens at the wrong address.

use serde_json::Value;

use super::paste;
use crate::analysis::{Listener, Member, UnitPart};
use crate::finding::Finding;
use crate::node::units::AddressOption;

/// The lines that make `member` listen at every address in place of the hosts of `listeners`.
pub fn add_help(finding: Finding, member: &Member, listeners: &[&Listener]) -> Finding {
    let advice = "if it trusts its local clients, give it a password first. Then let it listen at every address of its pod; the NetworkPolicy decides who connects";
    let hosts: Vec<_> = listeners.iter().map(|it| it.host.as_str()).collect();
    let mut lines: Vec<_> = listeners
        .iter()
        .flat_map(|it| lines(member, it, &hosts))
        .collect();
    lines.sort();
    lines.dedup();
    match listeners.first() {
        Some(first) if lines.is_empty() => finding.help(format!(
            "{advice}: write 0.0.0.0 for {} in {}",
            first.host, first.source
        )),
        _ => finding.mended_by_lines(advice, lines),
    }
}

fn lines(member: &Member, listener: &Listener, hosts: &[&str]) -> Vec<String> {
    let changed = |option: &AddressOption| {
        let value = opened(&option.value, hosts);
        (value != option.value).then(|| paste::forced(&option.option, &paste::data(&value)))
    };
    let key = match &listener.source {
        UnitPart::Variable(key) | UnitPart::Configuration(key) | UnitPart::File { key, .. } => {
            key.as_str()
        }
        _ => "",
    };
    // `services.a.host` comes first, since it feeds the settings. Of these, `database.host` may hold
    // the same address, so only the listener's own key counts.
    let is_setting = |option: &&AddressOption| option.option.iter().any(|name| name == "settings");
    let options = member.unit.address_options.iter();
    let mut lines: Vec<_> = options
        .clone()
        .filter(|it| !is_setting(it))
        .filter_map(changed)
        .collect();
    if lines.is_empty() {
        let is_own =
            |it: &&AddressOption| it.option.join(".").ends_with(&format!(".settings.{key}"));
        lines.extend(options.filter(is_own).filter_map(changed));
    }
    if lines.is_empty() {
        lines.extend(in_unit(member, listener, hosts));
    }
    lines
}

/// The line for a variable, which is the unit's own whatever module sets it.
fn in_unit(member: &Member, listener: &Listener, hosts: &[&str]) -> Option<String> {
    let UnitPart::Variable(name) = &listener.source else {
        return None;
    };
    let value = Value::String(member.unit.environment().remove(name)?);
    let option = ["systemd", "services", member.name, "environment", name];
    Some(paste::forced(&option, &paste::data(&opened(&value, hosts))))
}

/// `value` with the wildcard address wherever one of `hosts` stands.
fn opened(value: &Value, hosts: &[&str]) -> Value {
    match value {
        Value::String(text) => {
            let is_address = |c: char| c.is_ascii_alphanumeric() || ".:-[]".contains(c);
            let pieces = text.split_inclusive(|c| !is_address(c)).map(|piece| {
                let address = piece.trim_end_matches(|c| !is_address(c));
                opened_address(address, hosts) + &piece[address.len()..]
            });
            Value::String(pieces.collect())
        }
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(|item| opened(item, hosts)).collect();
            items.dedup();
            Value::Array(items)
        }
        Value::Object(members) => members
            .iter()
            .map(|(name, it)| (name.clone(), opened(it, hosts)))
            .collect(),
        other => other.clone(),
    }
}

/// `0.0.0.0:80` for `localhost:80`, and `[::]:80` for `[::1]:80`.
fn opened_address(address: &str, hosts: &[&str]) -> String {
    for host in hosts {
        let forms = match host.contains(':') {
            true => [(format!("[{host}]"), "[::]"), (host.to_string(), "::")],
            false => [
                (host.to_string(), "0.0.0.0"),
                (format!("tcp:{host}"), "tcp:0.0.0.0"),
            ],
        };
        for (old, new) in forms {
            let rest = address.strip_prefix(&old);
            if let Some(port) = rest.filter(|rest| rest.is_empty() || rest.starts_with(':')) {
                return format!("{new}{port}");
            }
        }
    }
    address.to_owned()
}
