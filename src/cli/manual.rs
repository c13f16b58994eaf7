//! `pod-roles completions` and `pod-roles man`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, Status, print};

pub fn completions(shell: Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "pod-roles", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(Status::Pass)
}

/// One page, with a section for each command.
pub fn man() -> Result<Status> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_extra_section(&mut page)?;
    let mut page = String::from_utf8(page)?.replace(".SH EXTRA", ".SH \"EXIT STATUS\"");

    for subcommand in command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let (man, mut section) = (Man::new(subcommand.clone()), Vec::new());
        man.render_synopsis_section(&mut section)?;
        man.render_description_section(&mut section)?;
        man.render_options_section(&mut section)?;
        page += &format!(".SH \"{}\"\n", subcommand.get_name().to_uppercase());
        page += &String::from_utf8(section)?.replace("\n.SH ", "\n.SS ");
    }
    print(&page)?;
    Ok(Status::Pass)
}
