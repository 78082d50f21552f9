//! `evigate observe process`

use super::{Attempt, Confinement};
use crate::cli::output;
use crate::collect::Evidence;
use crate::collect::observe::process;
use crate::error::Result;
use crate::text::count;
use crate::trust::PrivateKey;

/// Run any command, and record its programs, file changes and connections
///
/// The exit code is 0 once the receipt is stored, whatever the agent did: judging is for the gate.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  evigate observe process --into evidence --observer host --key keys/host.key \\
    --case fix-bug --agent candidate --trial 1 --workspace repo \\
    --env MODEL_API_KEY --guard enforce -- my-agent 'Fix the bug'")]
pub struct Args {
    #[command(flatten)]
    attempt: Attempt,
    #[command(flatten)]
    confinement: Confinement,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let Self { attempt, confinement } = self;
        let evidence = Evidence::open(&attempt.into)?;
        let key = PrivateKey::load(&attempt.key)?;
        let job = attempt.job(&evidence, confinement)?;
        let recording = process::observe(&job)?;
        let receipt = evidence.add_receipt(&attempt.observer, job.slot, recording, &key)?;
        for gap in &receipt.end.gaps {
            output::warning(format_args!("a gap in the {} channel: {}", gap.channel, gap.reason));
        }
        let (events, outcome) = (count(receipt.end.events, "event"), receipt.end.outcome);
        let path = evidence.root.join(receipt.path());
        output::note(format_args!("signed {} ({events}, {outcome})", path.display()));
        Ok(0)
    }
}
