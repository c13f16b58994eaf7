//! Kubernetes' quantities, such as `512Mi`, `1.5G`, `100m` and `1e3`.

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// The amount that `text` stands for. Two spellings of one amount give the same number.
pub fn parse(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.strip_suffix(suffix)?;
    let position = |suffixes: &[&str]| {
        (0..)
            .zip(suffixes)
            .find(|(_, it)| **it == suffix)
            .map(|it| it.0)
    };
    if let Some(index) = position(&BINARY_SUFFIXES) {
        return Some(number.parse::<f64>().ok()? * 1024_f64.powi(index + 1));
    }
    let exponent = match position(&DECIMAL_SUFFIXES) {
        Some(index) => 3 * index - 9,
        None => suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into(),
    };
    format!("{number}e{exponent}").parse().ok()
}
