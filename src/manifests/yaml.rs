//! YAML in which each string stays a string, for readers of YAML 1.1 and of 1.2.

use serde_json::Value;

/// The words that begin with a letter, and that some reader takes for a boolean, null or number.
const KEYWORDS: [&str; 12] = [
    "y", "n", "yes", "no", "on", "off", "true", "false", "null", "inf", "infinity", "nan",
];

/// A document for each value.
pub fn stream<'a>(documents: impl IntoIterator<Item = &'a Value>) -> String {
    let documents = documents.into_iter().map(|value| lines(value).join("\n"));
    documents.collect::<Vec<_>>().join("\n---\n") + "\n"
}

fn lines(value: &Value) -> Vec<String> {
    let mut all = Vec::new();
    match value {
        Value::Object(fields) if is_block(value) => {
            for (key, value) in fields {
                let (key, lines) = (string(key), lines(value));
                if is_block(value) {
                    all.push(format!("{key}:"));
                    all.extend(lines.iter().map(|line| format!("  {line}")));
                } else {
                    all.push(format!("{key}: {}", lines[0]));
                }
            }
        }
        Value::Array(items) if is_block(value) => {
            for (index, line) in items.iter().flat_map(|v| lines(v).into_iter().enumerate()) {
                all.push(format!("{} {line}", if index == 0 { '-' } else { ' ' }));
            }
        }
        Value::String(text) => all.push(string(text)),
        _ => all.push(value.to_string()),
    }
    all
}

fn is_block(value: &Value) -> bool {
    match value {
        Value::Object(fields) => !fields.is_empty(),
        Value::Array(items) => !items.is_empty(),
        _ => false,
    }
}

fn string(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain {
        return text.to_owned();
    }
    // JSON's escapes are YAML's. YAML also forbids these characters, or folds them as line ends.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
