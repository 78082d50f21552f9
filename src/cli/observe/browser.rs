//! `evigate observe browser`

use std::path::PathBuf;

use super::{Attempt, Confinement};
use crate::cli::output;
use crate::collect::Evidence;
use crate::collect::observe::browser;
use crate::error::Result;
use crate::text::count;
use crate::trust::PrivateKey;

/// Give an agent a fresh Chromium, and record its navigations, requests and typing
///
/// The command finds the browser at the URL in EVIGATE_CDP_URL. The exit code is 0 once the receipt
/// is stored, whatever the agent did: judging is for the gate.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evigate observe browser --into evidence --observer browser --key keys/browser.key \\
    --case buy-kettle --agent candidate --trial 1 -- python3 agent.py 'Buy a kettle'")]
pub struct Args {
    #[command(flatten)]
    attempt: Attempt,
    /// Chromium or Chrome [default: EVIGATE_CHROMIUM, or the one on PATH]
    #[arg(long, value_name = "PROGRAM")]
    chromium: Option<PathBuf>,
    #[command(flatten)]
    confinement: Confinement,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let Self { attempt, chromium, confinement } = self;
        let evidence = Evidence::open(&attempt.into)?;
        let key = PrivateKey::load(&attempt.key)?;
        let job = attempt.job(&evidence, confinement)?;
        let slot = job.slot;
        let recording = browser::observe(job, chromium.as_deref())?;
        let receipt = evidence.add_receipt(&attempt.observer, slot, recording, &key)?;
        for gap in &receipt.end.gaps {
            output::warning(format_args!("a gap in the {} channel: {}", gap.channel, gap.reason));
        }
        let (events, outcome) = (count(receipt.end.events, "event"), receipt.end.outcome);
        let path = evidence.root.join(receipt.path());
        output::note(format_args!("signed {} ({events}, {outcome})", path.display()));
        Ok(0)
    }
}
