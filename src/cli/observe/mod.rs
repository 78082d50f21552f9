//! `evigate observe`

mod browser;
mod mcp;
mod process;

use std::ffi::OsString;
use std::path::PathBuf;

use crate::collect::Evidence;
use crate::error::Result;
use crate::model::Id;
use crate::model::plan::Slot;

/// Watch one attempt of a live agent, and sign what it did
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evigate observe process --into evidence --observer host --key keys/host.key \\
    --case fix-bug --agent candidate --trial 1 --workspace repo -- my-agent 'Fix the bug'")]
pub struct Args {
    #[command(subcommand)]
    observer: Observer,
}

#[derive(clap::Subcommand)]
enum Observer {
    Process(process::Args),
    Mcp(mcp::Args),
    Browser(browser::Args),
}

impl Args {
    pub fn run(self) -> Result<u8> {
        match self.observer {
            Observer::Process(args) => args.run(),
            Observer::Mcp(args) => args.run(),
            Observer::Browser(args) => args.run(),
        }
    }
}

/// The flags that every observer takes.
#[derive(clap::Args)]
struct Attempt {
    /// The evidence folder, which holds the plan
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// This observer's id in the plan
    #[arg(long, value_name = "ID")]
    observer: Id,
    /// The observer's private key
    #[arg(long)]
    key: PathBuf,
    /// The case's id in the plan
    #[arg(long, value_name = "ID")]
    case: Id,
    /// The agent's id in the plan
    #[arg(long, value_name = "ID")]
    agent: Id,
    /// The trial, counting from 1
    #[arg(long, value_name = "N")]
    trial: u32,
    /// The folder in which the command runs
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// The program to observe, and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Attempt {
    /// The planned attempt, which must not have a receipt yet.
    fn slot<'a>(&self, evidence: &'a Evidence) -> Result<Slot<'a>> {
        let slot = evidence.slot(&self.observer, &self.agent, &self.case, self.trial)?;
        evidence.require_vacant(&self.observer, slot)?;
        Ok(slot)
    }
}
