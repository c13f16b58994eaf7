#[test]
fn keeps_the_place_of_an_error_and_hides_its_value() {
    let place = r#"2026-01-01T00:00:00Z [ERROR] executing "secret key" at <.Data.key>: "#;
    let missing = format!("{place}map has no entry for key \"key\"\n");
    let log = format!("{place}range can't iterate over hunter2\n2hunter\n{missing}more\n");
    let mut copied = Vec::new();
    super::copy(log.as_bytes(), &mut copied).unwrap();
    assert_eq!(
        String::from_utf8(copied).unwrap(),
        format!("{place}failed (the reason can hold the secret)\n{missing}more\n")
    );
}
