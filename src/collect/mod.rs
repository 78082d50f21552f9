//! Makes evidence: from logs, from live agents, and from a repository's changes.

pub mod git;
pub mod import;
pub mod observe;
pub mod pack;
pub mod pin;
pub mod run;

mod evidence;
mod recording;

pub use self::evidence::{Evidence, write_signed};
pub use self::recording::Recording;
