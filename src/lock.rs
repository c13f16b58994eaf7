//! Lets the runs that write to one directory take turns.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::signals::Delay;

/// How often a run starts anew because another one has just removed the directory.
const ATTEMPTS: usize = 100;

/// No other run writes to the directory while this value lives, and a signal waits for its end.
pub struct DirectoryLock {
    /// The directories that this run made, innermost first.
    created: Vec<PathBuf>,
    _file: File,
    _delay: Delay,
}

impl DirectoryLock {
    /// Makes the directory if it is missing, and waits until it is this run's turn.
    pub fn take(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        for _ in 1..ATTEMPTS {
            match Self::attempt(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => return outcome,
            }
        }
        Self::attempt(&path)
    }

    fn attempt(path: &Path) -> io::Result<Self> {
        let missing = path.ancestors().take_while(|directory| !directory.exists());
        let created = missing.map(Path::to_owned).collect();
        fs::create_dir_all(path)?;
        let file = File::open(path)?;
        file.lock()?;
        // If the run before this one failed, it has removed the directory that this one has locked.
        let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
        if identity(file.metadata()?) != identity(path.metadata()?) {
            return Err(ErrorKind::NotFound.into());
        }
        Ok(Self {
            created,
            _file: file,
            _delay: Delay::begin(),
        })
    }
}

impl Drop for DirectoryLock {
    /// A failed first run leaves no directory. One that holds anything stays.
    fn drop(&mut self) {
        let _ = self.created.iter().try_for_each(fs::remove_dir);
    }
}
