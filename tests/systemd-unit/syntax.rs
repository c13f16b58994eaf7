//! Lines, words and escapes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use systemd_unit::syntax::{assignments, words};

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let plain = "[Unit]\nAfter=a.service \\\n# between\n  b.service\n";
    let saved = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    assert_eq!(assignments(&saved), assignments(plain));
    assert_eq!(
        words(&assignments(plain)[0].value),
        ["a.service", "b.service"]
    );
}

#[test]
fn an_escaped_backslash_continues_nothing() {
    assert_eq!(assignments("[Service]\nA=x\\\\\nB=y\\").len(), 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// NixOS writes each variable as a JSON string.
    #[test]
    fn a_json_string_is_one_word(text in "[ -~\n\täß日]*") {
        prop_assert_eq!(words(&serde_json::to_string(&text).unwrap()), [text]);
    }

    #[test]
    fn broken_escapes_never_add_words(text in "[\\\\xuU0-9é\"']{1,12}") {
        prop_assert_eq!(words(&text).len(), 1);
    }
}
