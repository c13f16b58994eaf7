use std::{fs, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::*;

#[test]
fn sees_a_file_whose_directories_come_while_it_sets_its_watches() {
    let root = tempfile::tempdir().unwrap();
    for round in 0..100 {
        let directory = root.path().join(format!("{round}{}", "/a".repeat(40)));
        let flag = directory.join("flag");
        let mut unit = PathWatch::default();
        unit.paths.push((PathChange::Exists, flag.clone()));
        let mut watcher = Watcher::new(&unit, false).unwrap();
        let wait = |watcher: &Watcher, tv_nsec| {
            let file = watcher.file();
            let time = Timespec { tv_sec: 0, tv_nsec };
            poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&time)).unwrap() > 0
        };

        let maker = thread::spawn(|| fs::create_dir_all(directory).unwrap());
        while !maker.is_finished() || wait(&watcher, 0) {
            assert!(!watcher.check(true));
        }
        maker.join().unwrap();
        fs::write(&flag, "").unwrap();
        assert!(wait(&watcher, 100_000_000), "no event in round {round}");
        assert!(watcher.check(true));
    }
}

#[test]
fn polling_sees_a_write_of_which_no_event_tells() {
    let root = tempfile::tempdir().unwrap();
    let file = root.path().join("file");
    fs::write(&file, "a").unwrap();
    for (change, polls) in [(PathChange::Modified, 1), (PathChange::Changed, 2)] {
        let mut unit = PathWatch::default();
        unit.paths.push((change, root.path().into()));
        let mut watcher = Watcher::new(&unit, true).unwrap();
        // This instance watches nothing, as none does for the writes of another host.
        watcher.inotify = inotify::init(CreateFlags::NONBLOCK).unwrap();
        let mut poll = || {
            watcher.polled.as_mut().unwrap().due = Duration::ZERO;
            watcher.check(true)
        };
        assert!(!poll());
        fs::write(&file, "b".repeat(polls + 1)).unwrap();
        let fired: Vec<_> = (1..5).filter(|_| poll()).collect();
        assert_eq!(fired, [polls]);
    }
}
