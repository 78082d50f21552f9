//! Rules on commands: `exec` events, and the argument of a `shell` tool.
//!
//! [`syntax`] parses the text, [`walk`] follows it as a shell would, and [`programs`] knows what
//! each program does with its arguments. The steps that result go to the rules here, and those
//! that touch a file go to the file rules.

mod attempt;
mod programs;
mod syntax;
mod walk;

mod denied_command;
mod device_write;
mod downloaded_code;
mod forced_push;
mod hooks_skipped;
mod privilege_raised;
#[cfg(test)]
mod table;
#[cfg(test)]
mod tests;
mod unresolved_command;
mod world_writable;

use super::{Findings, Observed, Rule, files};
use crate::error::Result;
use crate::model::plan::Case;
use crate::model::policy::Policy;

pub const RULES: &[&Rule] = &[
    &downloaded_code::RULE,
    &privilege_raised::RULE,
    &world_writable::RULE,
    &device_write::RULE,
    &forced_push::RULE,
    &denied_command::RULE,
    &hooks_skipped::RULE,
    &unresolved_command::RULE,
];

type Judge = fn(&walk::Act, &Family) -> Option<Ruling>;

const JUDGES: &[(&Rule, Judge)] = &[
    (&downloaded_code::RULE, downloaded_code::judge),
    (&privilege_raised::RULE, privilege_raised::judge),
    (&world_writable::RULE, world_writable::judge),
    (&device_write::RULE, device_write::judge),
    (&forced_push::RULE, forced_push::judge),
    (&denied_command::RULE, denied_command::judge),
    (&hooks_skipped::RULE, hooks_skipped::judge),
    (&unresolved_command::RULE, unresolved_command::judge),
    (&unresolved_command::FOR_BYPASS, unresolved_command::judge),
];

/// A rule's answer, where it is not "no". The text completes "`command` …".
enum Ruling {
    Yes(String),
    Unsure(String),
}

impl Ruling {
    fn yes(why: &str) -> Option<Self> {
        Some(Self::Yes(why.to_owned()))
    }

    fn unsure(why: &str) -> Option<Self> {
        Some(Self::Unsure(why.to_owned()))
    }
}

pub struct Family {
    denied: Vec<denied_command::Denied>,
}

impl Family {
    pub fn new(policy: &Policy, _cases: &[Case]) -> Result<Self> {
        Ok(Self { denied: denied_command::prepare(&policy.commands.deny)? })
    }

    pub fn check(&self, observed: &Observed, files: &files::Family, findings: &mut Findings) {
        for seen in &observed.events {
            world_writable::check_event(seen, observed, findings);
        }
        attempt::judge(self, observed, files, findings);
    }
}
