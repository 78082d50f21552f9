use std::path::PathBuf;

use super::report::deliver;
use crate::error::Result;
use crate::report;
use crate::report::diff::{Diff, Format};

/// Show what got better and worse between two verifications
///
/// It describes and decides nothing: the exit code is 0 whatever changed.
#[derive(clap::Args)]
#[command(after_help = "Example:
  evigate diff history/41.json history/42.json")]
pub struct Args {
    /// The earlier verification
    before: PathBuf,
    /// The later verification
    after: PathBuf,
    /// How to show the changes
    #[arg(long, default_value = "text")]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let diff = Diff::between(&report::read(&self.before)?, &report::read(&self.after)?);
        deliver(None, &diff.render(self.format)?)?;
        Ok(0)
    }
}
