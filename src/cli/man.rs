use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{Cli, output};
use crate::disk;
use crate::error::{IoContext, Result};

/// Print the man page, or write one for each command
#[derive(clap::Args)]
#[command(after_help = "Example:
  evigate man --into ~/.local/share/man/man1")]
pub struct Args {
    /// Write evigate.1 and a page for each command into this folder
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let mut command = Cli::command().disable_help_subcommand(true);
        command.build();
        match self.into {
            Some(folder) => {
                fs::create_dir_all(&folder).or_cannot("create the folder", &folder)?;
                write_pages(&command, &folder)?;
            }
            None => output::bytes(|out| render(&command, out))?,
        }
        Ok(0)
    }
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let name = Man::new(command.clone()).get_filename();
    disk::write_with(&folder.join(name), |out| render(command, out))?;
    let mut commands = command.get_subcommands().filter(|command| !command.is_hide_set());
    commands.try_for_each(|command| write_pages(command, folder))
}

/// clap_mangen would run the examples together as one paragraph under the heading "EXTRA".
fn render(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let source = concat!("evigate ", env!("CARGO_PKG_VERSION"));
    Man::new(command.clone().after_help(None::<&str>)).source(source).render(out)?;
    let mut roff = Roff::new();
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        match line.strip_suffix(':').filter(|heading| !heading.starts_with(' ')) {
            Some(heading) => roff.control("SH", [&*heading.to_uppercase()]).control("nf", []),
            None => roff.text([roman(line.strip_prefix("  ").unwrap_or(line))]),
        };
    }
    roff.to_writer(out)
}
