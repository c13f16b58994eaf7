//! Finds the document of the pod in which this process runs.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use pod_spec::Document;
use pod_spec::names::{DOCUMENTS, POD_VARIABLE};

#[derive(clap::Args)]
pub struct Documents {
    /// The directory that holds the document of each pod of this image
    #[arg(id = "documents", long, global = true, hide = true, default_value = DOCUMENTS)]
    pub directory: PathBuf,
}

impl Documents {
    pub fn own(&self) -> Result<Document> {
        self.of(&env::var(POD_VARIABLE).unwrap_or_default())
    }

    /// A login or a job of cron lacks the variable, and the image of a native pod has one document.
    pub fn own_or_only(&self) -> Result<Document> {
        match (env::var_os(POD_VARIABLE), self.pods()?.as_slice()) {
            (None, [only]) => self.of(only),
            _ => self.own(),
        }
    }

    fn of(&self, pod: &str) -> Result<Document> {
        let known = self.pods()?;
        if !known.iter().any(|it| it == pod) {
            let known = known.join(", ");
            if pod.is_empty() {
                bail!("{POD_VARIABLE} is not set, so no unit would run. Set it to one of: {known}");
            }
            bail!(
                "{POD_VARIABLE} is {pod:?}, an unknown role in this image. Set it to one of: {known}"
            );
        }
        let path = self.directory.join(format!("{pod}.json"));
        let read = || anyhow::Ok(Document::parse(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn pods(&self) -> Result<Vec<String>> {
        let entries = fs::read_dir(&self.directory)
            .with_context(|| format!("cannot read {}", self.directory.display()))?;
        let mut pods = Vec::new();
        for entry in entries {
            let file = entry?.file_name();
            pods.extend(
                file.to_string_lossy()
                    .strip_suffix(".json")
                    .map(String::from),
            );
        }
        pods.sort();
        Ok(pods)
    }
}
