use std::fs;

use super::*;

#[test]
fn the_reader_waits_for_a_journal_file() {
    let log = tempfile::tempdir().unwrap();
    let root = log.path().join("journal");
    assert!(!has_journal(&root));
    fs::create_dir_all(root.join("machine")).unwrap();
    assert!(!has_journal(&root));
    fs::write(root.join("machine/system.journal"), "").unwrap();
    assert!(has_journal(&root));
}
