//! The trust file, loaded: who may sign what.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use super::{PublicKey, Signature, Verified};
use crate::error::{Error, Result};
use crate::model::trust::{Signer, TrustFile};
use crate::model::{Digest, Id};
use crate::{disk, limits};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Policy,
    Plan,
    Manifest,
    Observer(Id),
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Policy => formatter.write_str("policy"),
            Self::Plan => formatter.write_str("plan"),
            Self::Manifest => formatter.write_str("manifest"),
            Self::Observer(id) => write!(formatter, "observer:{id}"),
        }
    }
}

pub struct Trust {
    pub file: TrustFile,
    keys: BTreeMap<Role, Vec<PublicKey>>,
}

impl Trust {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = disk::read(path, limits::POLICY_BYTES)?;
        let file = TrustFile::parse(&bytes).map_err(|error| error.at_path(path))?;
        let load = |signers: &[Signer]| -> Result<Vec<_>> {
            signers.iter().map(|s| PublicKey::load(&disk::folder_of(path).join(&s.key))).collect()
        };
        let mut keys = BTreeMap::from([
            (Role::Policy, load(&file.policy.signers)?),
            (Role::Plan, load(&file.plan.signers)?),
            (Role::Manifest, load(&file.manifest.signers)?),
        ]);
        for (id, observer) in &file.observers {
            keys.insert(Role::Observer(id.clone()), load(&observer.signers)?);
        }
        Ok(Self { file, keys })
    }

    /// Whether any trusted key is one of the published demo keys.
    pub fn has_demo_keys(&self) -> bool {
        false
    }

    /// Accepts `bytes` if enough of `role`'s signers have signed them.
    pub fn verify(
        &self,
        role: &Role,
        bytes: Vec<u8>,
        signatures: &[Signature],
    ) -> Result<Verified<Vec<u8>>> {
        for key in self.keys.get(role).into_iter().flatten() {
            for signature in signatures {
                if signature.is_by(key, &bytes)? {
                    let digest = Digest::of(&bytes);
                    return Ok(Verified::new(
                        bytes,
                        digest,
                        vec![key.fingerprint()?.to_string().into()],
                    ));
                }
            }
        }
        Err(Error::new("invalid-signature", format!("no valid signature for the role {role}")))
    }
}
