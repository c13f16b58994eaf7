//! What runs in a native pod: the runner, which is the first process of each unit's container and
//! does for that unit what systemd would, and the commands that talk to the runners.

mod activation;
mod conditions;
mod connection;
pub mod context;
mod credentials;
mod events;
pub mod launch;
pub mod notify;
pub mod pause;
mod processes;
pub mod ready;
mod report;
mod runner;
mod sandbox;
pub mod systemctl;
mod table;
mod triggers;
mod upkeep;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use pod_spec::native::{Container, Layout};
use pod_spec::{Document, Kind, NativePod, names};
use rustix::fs::Mode;
use rustix::process;
use systemd_unit::{Name, ServiceType};

pub use self::credentials::directory as credentials_directory;
pub use self::table::Holder;
use self::table::{Job, State, Store};
use crate::document::Documents;
use crate::volumes::scratch::BOOT;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
pub struct Paths {
    #[command(flatten)]
    pub documents: Documents,
    /// The directory that the containers of the pod share
    #[arg(long, global = true, hide = true, default_value = names::MARKS)]
    marks: PathBuf,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run the service of a container, with its timers, sockets and paths
    Run {
        container: String,
        /// When told to stop, first wait at most this long for the requests that bridges have brought
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        drain: u64,
    },
    /// Fail unless the units of a container are up
    Ready {
        container: String,
        /// Wait at most this long for that
        #[arg(long, value_name = "SECONDS", default_value_t = 0)]
        wait: u64,
    },
    /// Print as JSON which units of the pod are not well
    Report,
    /// Wait until the pod's Service can lead to it, or for ten minutes at most
    AwaitPod,
    /// Hold the table of units, where no sidecar does
    #[command(hide = true)]
    HoldTable,
    /// Run an instance of a container's template for the connection on stdin
    #[command(hide = true)]
    Serve { container: String },
    /// Become the process that the runner describes on stdin
    #[command(hide = true)]
    Launch,
}

pub fn run(Args { paths, command }: Args) -> Result<ExitCode> {
    match command {
        Command::Run { container, drain } => {
            let pod = Pod::open(&paths)?;
            runner::run(&pod, pod.container(&container)?, Duration::from_secs(drain))
        }
        Command::Ready { container, wait } => {
            let pod = Pod::open(&paths)?;
            ready::wait(&pod, pod.container(&container)?, Duration::from_secs(wait))?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Report => {
            let pod = Pod::open(&paths)?;
            let (table, containers) = (pod.store.read()?, pod.layout.containers.iter());
            let troubles: Vec<_> = containers
                .filter_map(|it| report::of(&pod, it, &table))
                .collect();
            println!("{}", serde_json::to_string(&troubles)?);
            Ok(ExitCode::SUCCESS)
        }
        Command::AwaitPod => ready::await_pod(&Pod::open(&paths)?),
        Command::HoldTable => Holder::new(&Pod::open(&paths)?)?
            .serve()
            .map(|()| ExitCode::SUCCESS),
        Command::Serve { container } => {
            let pod = Pod::open(&paths)?;
            connection::serve(&pod, pod.container(&container)?)
        }
        Command::Launch => launch::receive(),
    }
}

/// Turns this process into a program that runs as the unit's own processes do.
pub fn exec(pod: &Pod, name: &str, command: Vec<String>) -> Result<ExitCode> {
    let container = pod.container(name)?;
    ensure!(
        pod.store.is_near(&pod.store.read()?, &container.name),
        "{} has a container of its own: pass `-c {}` to kubectl",
        container.unit,
        container.name
    );
    let context = pod.context(container);
    // A unit that is not running has no credentials.
    let credentials = credentials::directory(context.unit).read_dir();
    if !credentials.is_ok_and(|mut it| it.next().is_some()) {
        process::umask(Mode::empty());
        credentials::provide(context.unit, context.service, container.identity.uid)?;
    }
    let terminal = std::env::var("TERM").ok().map(|it| ("TERM".into(), it));
    let variables = context.variables(terminal.into_iter().collect())?;
    let launch = context.launch(&command[0].clone(), command, variables, false)?;
    let Err(launch::Failure(_, error)) = launch.execute(|_, _| ());
    Err(error)
}

/// The native pod in which this process runs.
pub struct Pod {
    pub document: Document,
    pub native: NativePod,
    pub layout: Layout,
    store: Store,
}

impl Pod {
    pub fn open(paths: &Paths) -> Result<Self> {
        let document = paths.documents.own_or_only()?;
        let Kind::Native(native) = document.kind.clone() else {
            bail!("the pod `{}` is not native", document.pod);
        };
        Ok(Self {
            layout: Layout::of(&native),
            store: Store::new(paths.marks.join(BOOT).join("units")),
            document,
            native,
        })
    }

    /// Fails while the unit of this name in `systemd.services` is not up.
    pub fn ensure_up(&self, unit: &str) -> Result<()> {
        let unit = format!("{unit}.service");
        match self.layout.container_of(&unit) {
            Some(container) => {
                let table = self.store.read()?;
                ready::check_units(self, container, &table)?;
                let has_failed = table.get(&unit).state == State::Failed;
                let is_needed = self.depends_on(container);
                ensure!(!(has_failed && is_needed), "{unit} has failed");
                Ok(())
            }
            // A unit with no command has nothing to wait for.
            None if self.native.units.contains_key(&unit) => Ok(()),
            None => bail!("this pod does not run {unit}"),
        }
    }

    /// Whether the unit of this name in `systemd.services` is on its way up or down. A socket unit
    /// queues connections meanwhile, so then only the end of the container counts.
    pub fn is_changing(&self, unit: &str) -> bool {
        let unit = format!("{unit}.service");
        let (Some(container), Ok(table)) = (self.layout.container_of(&unit), self.store.read())
        else {
            return false;
        };
        let record = table.get(&unit);
        let has_socket = container.units().any(|it| Name::new(it).kind == "socket");
        let is_between = record.job.is_some_and(|it| it != Job::Reload)
            || matches!(record.state, State::Activating | State::Deactivating);
        // Only such a server says when it is ready.
        let notifies = self.layout.service(container).kind == ServiceType::Notify;
        table.leaving.contains(&container.name) || is_between && notifies && !has_socket
    }

    /// A runner is there only once the pod has its volumes for itself, and has prepared them.
    pub fn await_runner(&self, container: &str) -> Result<()> {
        let is_there = || Ok(self.store.read()?.running.contains(container).then_some(()));
        crate::volumes::wait_for("the pod to get its volumes", is_there)
    }

    /// When the runner of the container last started.
    pub fn runner_since(&self, container: &Container) -> Option<SystemTime> {
        let number = *self.store.read().ok()?.containers.get(&container.name)?;
        let socket = self.store.directory(number).join(table::store::WAKE);
        socket.metadata().ok()?.modified().ok()
    }

    /// The container of this name, or the one of the unit of this name.
    fn container(&self, name: &str) -> Result<&Container> {
        let found = self.layout.container(name);
        let found = found.or_else(|| self.layout.container_of(&Name::complete(name)));
        found.with_context(|| {
            let containers = self.layout.containers.iter();
            let units: Vec<_> = containers.map(|it| it.unit.as_str()).collect();
            format!("this pod does not run {name}. It runs {}", units.join(", "))
        })
    }

    fn context<'a>(&'a self, container: &'a Container) -> context::Context<'a> {
        let user = self.native.users.get(&container.identity.user);
        context::Context {
            pod: self,
            container,
            unit: &container.unit,
            service: self.layout.service(container),
            identity: &container.identity,
            home: user.map_or("/root".into(), |it| it.home.clone()),
            shell: user.map_or("/bin/sh".into(), |it| it.shell.clone()),
        }
    }

    fn is_exempt(&self, container: &Container) -> bool {
        let name = Name::new(&container.unit);
        let template = name.instance.map(|_| format!("{}@", name.prefix));
        let exempt = &self.document.exempt;
        exempt.contains(name.stem) || template.is_some_and(|it| exempt.contains(&it))
    }

    /// Whether the pod is well only while this container's service is. That is not so for a
    /// service that starts on demand, or for the job of a timer or path, whose next run is the retry.
    fn depends_on(&self, container: &Container) -> bool {
        let is_oneshot = self.layout.service(container).kind == ServiceType::Oneshot;
        let is_job = is_oneshot && !container.triggers.is_empty();
        !is_job && !self.is_exempt(container) && self.layout.graph.starts_at_boot(&container.unit)
    }
}
