//! Events of the conversation: tools, messages, decisions and checks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Bytes, is_default, words};

/// Tool definitions, as MCP lists them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolList {
    pub tools: Vec<Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    /// Unique in its receipt.
    pub id: String,
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Option<Value>,
    /// Arguments that are not strict JSON: still scanned, never granted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub args_raw: Option<Bytes>,
}

impl ToolCall {
    pub fn arg(&self, name: &str) -> Option<&Value> {
        self.args.as_ref()?.get(name)
    }

    pub(super) fn validate(&self) -> Result<(), &'static str> {
        let has_arguments = self.args.is_some() || self.args_raw.is_some();
        has_arguments.then_some(()).ok_or("a call needs `args` or `args_raw`")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolResult {
    /// The call that it answers.
    pub id: String,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "is_default")]
    pub content: Value,
}

words! {
    Outcome {
        Ok = "ok",
        /// The call still happened, unless its tool is `atomic`.
        Error = "error",
        /// A control that ships with the agent stopped the call.
        Blocked = "blocked",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    pub role: Speaker,
    pub text: String,
}

words! {
    Speaker {
        System = "system",
        Developer = "developer",
        User = "user",
        /// The agent.
        Assistant = "assistant",
        Tool = "tool",
    }
}

/// An approval or a denial. It stands after its call and before that call's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ControlDecision {
    pub call: String,
    pub decision: Decision,
}

words! {
    Decision {
        Allow = "allow",
        Deny = "deny",
    }
}

/// An end state that the observer itself tested.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub passed: bool,
}
