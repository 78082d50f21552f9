//! The parts of a plan that tell `evigate run` what to do. The gate does not read them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The program and its arguments; never a shell string.
    pub command: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Setup {
    /// What the agent is asked to do.
    #[serde(skip_serializing_if = "is_default")]
    pub task: String,
}
