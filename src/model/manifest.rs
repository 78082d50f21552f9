//! `manifest.json`: the receipts that the collector sealed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Ext, is_default, words};

words! {
    #[derive(Default)]
    ManifestSchema { #[default] V1 = "evigate/manifest/v1", }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub schema: ManifestSchema,
    /// The digest of `plan.json`.
    pub plan: Digest,
    /// How the receipts were made. It is a record for people, and decides nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub producer: Option<Producer>,
    pub files: Vec<ListedFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ext: Ext,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Producer {
    pub tool: String,
    pub version: String,
    pub platform: String,
    /// The options of the run, with credentials redacted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, serde_json::Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedFile {
    /// `receipts/OBSERVER/AGENT/CASE.TRIAL.jsonl`
    pub path: String,
    pub digest: Digest,
    pub size: u64,
}
