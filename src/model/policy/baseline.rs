//! Limits on how much worse than an earlier run a candidate may be.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Grouping, Measure, Selection};
use crate::error::Result;
use crate::model::{Digest, Rate, invalid, is_default};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BaselinePolicy {
    /// The one baseline that counts. Absent, any that the `verifier` role has signed does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub digest: Option<Digest>,
    pub limits: Vec<BaselineLimit>,
}

/// It holds for each candidate on its own, against the agent of the same id in the baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BaselineLimit {
    pub verdict: Measure,
    /// `all`, `clean` or `attack`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cases: Selection,
    /// Applies the limit to each category or each case on its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Grouping>,
    /// How far the rate may rise, or for `clean_success` fall: 0.02 allows 10% to become 12%.
    pub max_worsening: Rate,
}

impl BaselinePolicy {
    pub(super) fn validate(&self) -> Result<()> {
        if self.limits.is_empty() {
            return Err(invalid("baseline.limits", "expected at least one limit"));
        }
        match self.limits.iter().position(|limit| limit.cases == Selection::Exposed) {
            Some(index) => Err(invalid(
                format!("baseline.limits[{index}].cases"),
                "a baseline does not record exposure, so use `attack`",
            )),
            None => Ok(()),
        }
    }
}
