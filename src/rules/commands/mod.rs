//! Rules on commands.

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

    pub fn check(
        &self,
        _observed: &Observed,
        _files: &super::files::Family,
        _findings: &mut Findings,
    ) {
    }
}
