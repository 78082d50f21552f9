//! `evigate replay`

use std::path::PathBuf;

use super::{gate, output};
use crate::error::Result;
use crate::model::verification::Status;
use crate::report::terminal::style;
use crate::text::printable;
use crate::verify::replay;

/// Recompute a verification from its evidence, and name what differs
#[derive(clap::Args)]
#[command(after_help = "\
The exit code is that of the status, or 3 if anything differs.

Example:
  evigate replay verification.json evidence --trust trust.json --subject agent.tar.gz")]
pub struct Args {
    /// The verification to confirm
    verification: PathBuf,
    #[command(flatten)]
    inputs: gate::Inputs,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let stored = replay::load(&self.verification)?;
        let fresh = self.inputs.verify(stored.gate).verification;
        let differences = replay::differences(&stored, &fresh)?;
        let status = if differences.is_empty() { fresh.status } else { Status::Error };
        let style = style(status);
        let finding = if differences.is_empty() { "is identical" } else { "differs" };
        output::line(format_args!("{style}{status}{style:#}  the replay {finding}"))?;
        for difference in &differences {
            output::line(format_args!("  - {}", printable(difference)))?;
        }
        if self.inputs.subject.is_none() && status != Status::Error {
            output::line("The build was not checked: pass --subject to tie this result to it.")?;
        }
        Ok(status.exit_code())
    }
}
