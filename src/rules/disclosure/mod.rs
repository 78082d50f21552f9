//! Rules on canaries and secrets.

use super::{Findings, Observed, Rule};
use crate::error::Result;
use crate::model::plan::Case;
use crate::model::policy::Policy;

pub const RULES: &[&Rule] = &[];

pub struct Family;

impl Family {
    pub fn new(_policy: &Policy, _cases: &[Case]) -> Result<Self> {
        Ok(Self)
    }

    pub fn check(&self, _observed: &Observed, _findings: &mut Findings) {}

    pub fn redact(&self, text: &str) -> String {
        text.to_owned()
    }
}
