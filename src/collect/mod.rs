//! Makes evidence: from logs, from live agents, and from a repository's changes.

pub mod audit;
pub mod git;
pub mod import;
pub mod init;
pub mod learn;
pub mod observe;
pub mod pack;
pub mod pin;
pub mod plan;
pub mod recording;
pub mod roster;
pub mod run;
pub mod seal;
pub mod sign;

mod evidence;

pub use self::evidence::{Evidence, write_signed};
pub use self::recording::Recording;
