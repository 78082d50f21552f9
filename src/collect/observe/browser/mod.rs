//! The browser observer.

use std::path::Path;

use super::Job;
use crate::collect::recording::Recording;
use crate::error::{Error, Result};

/// Runs the job's command with `EVIGATE_CDP_URL` naming a fresh browser, and records what both did.
/// Without `chromium`, the program is `EVIGATE_CHROMIUM` or is found on `PATH`.
pub fn observe(_job: Job, _chromium: Option<&Path>) -> Result<Recording> {
    Err(Error::usage("not built yet"))
}
