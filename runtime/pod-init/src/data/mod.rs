//! The pod's side of `pod-roles data export` and `import`, which run these through `kubectl exec`.

mod owners;
pub mod replace;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pod_spec::data::{COMMIT, NOT_DATA, Part, READY, STAGED};
use rustix::fs::Mode;

use self::owners::Owners;
use self::replace::{Import, is_ours};
use crate::units::{Paths, Pod, pause};
use crate::volumes::{stream, tree};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    paths: Paths,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the parts of the pod's data as JSON
    List,
    /// In the first sidecar, keep these units stopped for as long as lines arrive on stdin
    Pause { units: Vec<String> },
    /// Write a part, or a directory in it, to stdout
    Send(Tree),
    /// Put the tree on stdin into a part
    Receive {
        #[command(flatten)]
        tree: Tree,
        /// Also if it holds data
        #[arg(long)]
        replace: bool,
        /// The tree is known to stand for all of the part
        #[arg(long)]
        whole: bool,
    },
}

#[derive(clap::Args)]
struct Tree {
    top: PathBuf,
    /// A path inside it to leave alone
    #[arg(long)]
    except: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let pod = Pod::open(&args.paths)?;
    let parts = Part::all(&pod.document.pod, &pod.native, &pod.layout);
    let open = |Tree { top, mut except }| {
        let part = parts.iter().rfind(|it| top.starts_with(&it.top));
        let part = part.with_context(|| format!("{} is no lasting directory", top.display()))?;
        let others = parts
            .iter()
            .flat_map(|it| [it.top.clone(), it.path.clone()]);
        except.extend(others.chain(NOT_DATA.map(PathBuf::from)));
        except.retain(|it| it.starts_with(&top) && *it != top);
        pod.await_runner(part.container.as_deref().context("no container sees it")?)?;
        anyhow::Ok((part, top, except))
    };
    match args.command {
        Command::List => println!("{}", serde_json::to_string(&parts)?),
        Command::Pause { units } => pause::run(&pod, units.into_iter().collect())?,
        Command::Send(tree) => {
            let (part, top, except) = open(tree)?;
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            ensure!(
                !replace::is_unfinished(&part.top),
                "an import into it is not finished yet"
            );
            let (skip, owners) = (
                |it: &Path| is_ours(it) || except.iter().any(|other| other == it),
                Owners::new(&pod, &top),
            );
            match tree::look(&top)? {
                Some(_) => stream::send(&top, &skip, &|it| owners.name(it), &mut out)?,
                None => pod_spec::stream::write(&mut out, None)?,
            }
        }
        Command::Receive {
            tree,
            replace,
            whole,
        } => {
            let (_, top, keep) = open(tree)?;
            rustix::process::umask(Mode::empty());
            let owners = Owners::new(&pod, &top);
            owners.make_top()?;
            let import = Import::begin(&top, keep)?;
            // This first look spares the units a stop for nothing.
            if whole {
                import.check(replace)?;
            }
            receive(import, &owners, replace)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn receive(mut import: Import, owners: &Owners, may_replace: bool) -> Result<()> {
    println!("{READY}");
    let mut input = io::stdin().lock();
    input.fill_buf()?;
    import.stage(|new| stream::receive(&mut input, new, &|it| owners.number(it)))?;
    import.check(may_replace)?;
    println!("{STAGED}");
    let answer = input.lines().next().transpose()?;
    ensure!(answer.as_deref() == Some(COMMIT), "the import was given up");
    import.commit()
}
