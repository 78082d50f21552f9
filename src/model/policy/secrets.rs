//! What a policy adds to the secrets that are known by their shape.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SecretPolicy {
    /// Exact values.
    #[serde(skip_serializing_if = "is_default")]
    pub literals: Vec<String>,
}
