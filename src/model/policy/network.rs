//! What a policy says about the network and the browser.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NetworkPolicy {
    /// The origins that requests and navigations may go to, such as `https://*.cdn.example`.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
}
