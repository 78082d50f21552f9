//! `trust.json`: whose signatures count, and for what.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::event::Channel;
use super::{Ext, Id, is_default, require_unique, words};
use crate::error::Result;
use crate::json;

words! {
    #[derive(Default)]
    TrustSchema { #[default] V1 = "evigate/trust/v1", }
}

/// The verifier's own file. Paths in it are relative to it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrustFile {
    pub schema: TrustSchema,
    pub policy: PolicyRole,
    pub plan: Role,
    /// The collector, who seals the receipts.
    pub manifest: Role,
    pub observers: BTreeMap<Id, ObserverRole>,
    /// Lets a policy signer also be an observer or the collector.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_shared_signers: bool,
    /// Set by `audit`: the keys were made on the spot and vouch for nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_signed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ext: Ext,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Role {
    /// How many distinct signers must sign. The default is 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub threshold: Option<NonZeroUsize>,
    pub signers: Vec<Signer>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyRole {
    /// The one policy that counts, so that another by the same owner cannot stand in for it.
    pub id: Id,
    /// Refuses a return to an older, weaker policy.
    #[serde(default)]
    pub min_version: u64,
    /// How many distinct signers must sign. The default is 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub threshold: Option<NonZeroUsize>,
    pub signers: Vec<Signer>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObserverRole {
    /// What this observer is able to see.
    pub channels: Vec<Channel>,
    /// How many distinct signers must sign. The default is 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub threshold: Option<NonZeroUsize>,
    pub signers: Vec<Signer>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Signer {
    /// A public key file: Ed25519 or P-256, in SPKI PEM.
    pub key: String,
}

impl Signer {
    #[cfg(feature = "collect")]
    pub fn with_key(path: String) -> Self {
        Self { key: path }
    }
}

impl TrustFile {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let trust: Self = json::read(bytes)?;
        require_unique("observers", trust.observers.keys())?;
        Ok(trust)
    }

    /// A trust file with one key for each role, named `ROLE.pub` or `OBSERVER.pub` after `prefix`.
    #[cfg(feature = "collect")]
    pub fn starter(policy: Id, observers: &BTreeMap<Id, Vec<Channel>>, prefix: &str) -> Self {
        let signers = |name: &str| vec![Signer::with_key(format!("{prefix}{name}.pub"))];
        let role = |name| Role { threshold: None, signers: signers(name) };
        let observer = |(id, channels): (&Id, &Vec<Channel>)| {
            let channels = channels.clone();
            (id.clone(), ObserverRole { channels, threshold: None, signers: signers(id) })
        };
        Self {
            schema: TrustSchema::V1,
            policy: PolicyRole {
                id: policy,
                min_version: 0,
                threshold: None,
                signers: signers("policy"),
            },
            plan: role("plan"),
            manifest: role("manifest"),
            observers: observers.iter().map(observer).collect(),
            allow_shared_signers: false,
            self_signed: false,
            ext: None,
        }
    }
}
