//! The evidence behind a verification. Every file must have the digest that the verification
//! names, directly or through the manifest, so no trust file is needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Folder;
use crate::error::{Error, Result};
use crate::model::manifest::Manifest;
use crate::model::plan::{Case, Plan};
use crate::model::policy::Policy;
use crate::model::receipt::Receipt;
use crate::model::verification::{Attempt, Verification};
use crate::model::{Digest, Id};
use crate::{json, limits};

pub struct Archive {
    pub policy: Policy,
    pub plan: Plan,
    root: PathBuf,
    folder: Folder,
    /// Each case's place in the plan.
    cases: HashMap<Id, usize>,
    receipts: HashMap<String, Digest>,
}

impl Archive {
    pub fn open(evidence: &Path, verification: &Verification) -> Result<Self> {
        let open = || {
            let (folder, inputs) = (Folder::open(evidence)?, &verification.inputs);
            let policy =
                read(&folder, "policy.json", limits::POLICY_BYTES, inputs.policy, Policy::parse)?;
            let plan = read(&folder, "plan.json", limits::PLAN_BYTES, inputs.plan, Plan::parse)?;
            let manifest: Manifest =
                read(&folder, "manifest.json", limits::MANIFEST_BYTES, inputs.manifest, |b| {
                    json::read(b)
                })?;
            Ok(Self {
                root: evidence.to_owned(),
                cases: plan.cases.iter().map(|case| case.id.clone()).zip(0..).collect(),
                receipts: manifest.files.into_iter().map(|file| (file.path, file.digest)).collect(),
                policy,
                plan,
                folder,
            })
        };
        open().map_err(|error: Error| error.below(evidence))
    }

    pub fn case(&self, id: &Id) -> Option<&Case> {
        self.plan.cases.get(*self.cases.get(id)?)
    }

    pub fn receipts(&self, attempt: &Attempt) -> Result<Vec<Receipt>> {
        let listed = self.plan.observers.iter().filter_map(|observer| {
            self.receipts.get_key_value(&format!("receipts/{observer}/{}.jsonl", attempt.name()))
        });
        let load = |(path, digest): (&String, &Digest)| {
            read(&self.folder, path, limits::RECEIPT_BYTES, Some(*digest), Receipt::parse)
        };
        listed.map(load).collect::<Result<_>>().map_err(|error| error.below(&self.root))
    }
}

fn read<T>(
    folder: &Folder,
    name: &str,
    limit: u64,
    digest: Option<Digest>,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let bytes = folder.read(name, limit)?;
    if digest != Some(Digest::of(&bytes)) {
        return Err(
            Error::new("wrong-evidence", "this is not the file that was verified").in_file(name)
        );
    }
    parse(&bytes).map_err(|error| error.in_file(name))
}
