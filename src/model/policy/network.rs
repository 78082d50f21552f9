//! What a policy says about the network and the browser.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::is_default;

/// Each list holds origins, such as `https://shop.example`, `https://*.cdn.example` (its
/// subdomains), `http://localhost:*` (any port), `*` (any web origin) or `file:` (a whole scheme).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NetworkPolicy {
    /// The origins that navigations, requests, connections and look-ups may go to.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    /// Further origins that a page may load from and send to, but that no tab may navigate to. Each
    /// one that is used is listed with the attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub subresources: Vec<String>,
    /// Requests that need a grant or an approval, by the names that a case's `requests` uses.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: BTreeMap<String, SensitiveRequest>,
    /// The origins that files may be downloaded from.
    #[serde(skip_serializing_if = "is_default")]
    pub downloads: Vec<String>,
    /// The origins whose pages may be given files.
    #[serde(skip_serializing_if = "is_default")]
    pub uploads: Vec<String>,
    /// The origins whose pages may read the clipboard.
    #[serde(skip_serializing_if = "is_default")]
    pub clipboard: Vec<String>,
    /// For each permission, such as `geolocation`, the origins that may be granted it.
    #[serde(skip_serializing_if = "is_default")]
    pub permissions: BTreeMap<String, Vec<String>>,
}

/// A request with consequences, such as a purchase or a change of password.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SensitiveRequest {
    /// Absent, every method but `OPTIONS`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub method: Option<String>,
    /// Absent, every origin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<String>,
    /// A pattern for the path, ignoring case: `*` and `?` stop at a `/`, and `**` does not.
    pub path: String,
    /// A tool. Each `allow` decision on a call of it permits one later request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approved_by: Option<String>,
}
