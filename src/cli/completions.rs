use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};
use crate::error::Result;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:
  evigate completions bash > ~/.local/share/bash-completion/completions/evigate")]
pub struct Args {
    /// The shell to complete in
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        // The generator panics on a failed write, which a buffer never has.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "evigate", &mut script);
        output::bytes(|out| out.write_all(&script))?;
        Ok(0)
    }
}
