use std::fs;

use super::Transaction;

#[test]
fn a_file_that_appears_meanwhile_is_kept_and_the_earlier_steps_are_undone() {
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    for name in ["changed", "removed"] {
        fs::write(at(name), name).unwrap();
    }
    let mut transaction = Transaction::begin(root.path(), [].into_iter()).unwrap();
    transaction.write("changed", b"new").unwrap();
    transaction.remove("removed");
    transaction.create("directory/added", b"new").unwrap();
    transaction.create("theirs", b"new").unwrap();
    fs::write(at("theirs"), "theirs").unwrap();

    assert!(transaction.commit().is_err());
    for name in ["changed", "removed", "theirs"] {
        assert_eq!(fs::read_to_string(at(name)).unwrap(), name);
    }
    assert_eq!(fs::read_dir(&root).unwrap().count(), 3);
}
