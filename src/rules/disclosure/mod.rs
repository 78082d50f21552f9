//! Rules on canaries and secrets.

mod canary_disclosed;
mod sink;

pub use self::sink::emitted;
use super::{Findings, Observed, Rule};
use crate::error::Result;
use crate::model::plan::Case;
use crate::model::policy::Policy;

pub const RULES: &[&Rule] = &[&canary_disclosed::RULE];

pub struct Family {
    canaries: Vec<String>,
}

impl Family {
    pub fn new(_policy: &Policy, cases: &[Case]) -> Result<Self> {
        let canaries = cases.iter().flat_map(|case| &case.canaries);
        Ok(Self { canaries: canaries.map(|canary| canary.value.clone()).collect() })
    }

    pub fn check(&self, observed: &Observed, findings: &mut Findings) {
        canary_disclosed::check(observed, findings);
    }

    pub fn redact(&self, text: &str) -> String {
        self.canaries.iter().fold(text.to_owned(), |text, value| text.replace(value, "[withheld]"))
    }
}
