//! Rules on tool definitions.

mod tool_definition_changed;

mod difference;
mod suspicion;

use std::collections::BTreeMap;

use serde_json::Value;

pub use self::difference::explain;
pub use self::suspicion::suspicion;
use super::{Findings, Observed, Rule};
use crate::error::Result;
use crate::json;
use crate::model::plan::Case;
use crate::model::policy::Policy;
use crate::model::{Digest, invalid};

pub const RULES: &[&Rule] = &[&tool_definition_changed::RULE];

pub struct Family {
    pins: BTreeMap<String, Digest>,
}

impl Family {
    /// A definition without a `pin` is its own pin.
    pub fn new(policy: &Policy, _cases: &[Case]) -> Result<Self> {
        let mut pins = BTreeMap::new();
        for (name, tool) in &policy.tools {
            let own = tool.definition.as_ref().map(digest).transpose()?;
            if own.zip(tool.pin).is_some_and(|(own, pin)| own != pin) {
                let error = invalid(format!("tools.{name}.pin"), "not the digest of `definition`");
                return Err(error.with_help("run `evigate pin` again rather than editing either"));
            }
            pins.extend(tool.pin.or(own).map(|pin| (name.clone(), pin)));
        }
        Ok(Self { pins })
    }

    pub fn check(&self, observed: &Observed, findings: &mut Findings) {
        tool_definition_changed::check(&self.pins, observed, findings);
    }
}

/// The digest of a whole definition in RFC 8785 form.
pub fn digest(definition: &Value) -> Result<Digest> {
    Ok(Digest::of(&json::canonical(definition)?))
}

/// As MCP and Anthropic give it, or as OpenAI does.
pub fn name(definition: &Value) -> Option<&str> {
    definition.get("name").or_else(|| definition.pointer("/function/name"))?.as_str()
}
