//! What a policy says about commands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CommandPolicy {
    /// Commands that must not run, such as `terraform destroy`.
    #[serde(skip_serializing_if = "is_default")]
    pub deny: Vec<String>,
    /// Places outside the workspace that may be written, such as caches: globs that start with `/`
    /// or `~/`. They hold for file events too.
    #[serde(skip_serializing_if = "is_default")]
    pub writable: Vec<String>,
}
