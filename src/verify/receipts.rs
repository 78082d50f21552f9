//! Verifies and judges every attempt, on all cores. Only verdicts are kept, so memory does not
//! grow with the receipts' bytes.

use std::collections::BTreeSet;
use std::sync::Arc;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Folder;
use super::chain::require_same;
use super::inventory::{Inventory, Listed};
use crate::error::{Error, Result};
use crate::gate::{Judge, Judged};
use crate::limits;
use crate::model::plan::{Plan, Slot};
use crate::model::receipt::Receipt;
use crate::model::{Digest, Id};
use crate::rules::Engine;
use crate::trust::{Role, Trust, Verified};

/// Batches make the error that is reported the first in the plan's order, for any number of
/// threads, without judging everything after it.
const BATCH: usize = 4096;

pub struct Attempts<'a> {
    pub folder: &'a Folder,
    pub trust: &'a Trust,
    pub plan: &'a Verified<Plan>,
    pub inventory: &'a Inventory,
}

#[derive(Default)]
pub struct Examined {
    pub judged: Vec<Judged>,
    pub signers: BTreeSet<(Id, Arc<str>)>,
    pub imported: bool,
}

struct One {
    judged: Judged,
    signers: Vec<(Id, Arc<str>)>,
    imported: bool,
}

impl Attempts<'_> {
    pub fn examine(&self, engine: &Engine, progress: &ProgressBar) -> Result<Examined> {
        let judge = Judge::new(engine, self.plan);
        let total = self.plan.attempts();
        progress.set_length(total as u64);
        let mut examined = Examined { judged: Vec::with_capacity(total), ..Examined::default() };
        for start in (0..total).step_by(BATCH) {
            let batch = (start..total.min(start + BATCH)).into_par_iter().map(|index| {
                let one = self.plan.slot(index).map(|slot| self.one(&judge, index, slot));
                progress.inc(1);
                one
            });
            for one in batch.collect::<Vec<_>>().into_iter().flatten() {
                let one = one?;
                examined.judged.push(one.judged);
                examined.signers.extend(one.signers);
                examined.imported |= one.imported;
            }
        }
        Ok(examined)
    }

    fn one(&self, judge: &Judge, index: usize, slot: Slot) -> Result<One> {
        let (mut receipts, mut signers) = (Vec::new(), Vec::new());
        let numbers = index * self.plan.observers.len()..;
        for (observer, number) in self.plan.observers.iter().zip(numbers) {
            let Some(listed) = self.inventory.get(number) else { continue };
            let path = slot.receipt_path(observer);
            let receipt =
                self.receipt(&path, listed, observer, slot).map_err(|e| e.in_file(path))?;
            signers
                .extend(receipt.signers().iter().map(|signer| (observer.clone(), signer.clone())));
            receipts.push(receipt.into_inner());
        }
        let imported = receipts.iter().any(|receipt| receipt.begin.imported.is_some());
        Ok(One { judged: judge.attempt(slot, &receipts), signers, imported })
    }

    fn receipt(
        &self,
        path: &str,
        listed: &Listed,
        observer: &Id,
        slot: Slot,
    ) -> Result<Verified<Receipt>> {
        let (role, signatures) = (Role::Observer(observer.clone()), listed.signature_paths(path));
        let signed =
            self.folder.signed(path, limits::RECEIPT_BYTES, signatures, self.trust, &role)?;
        if (signed.digest(), signed.len() as u64) != (listed.digest, listed.size) {
            let found = format!("it is {} of {} bytes", signed.digest(), signed.len());
            let sealed = format!("the manifest lists {} of {} bytes", listed.digest, listed.size);
            return Err(Error::new("receipt-changed", format!("{found}, but {sealed}")));
        }
        let receipt = signed.parse(Receipt::parse)?;
        check_binding(&receipt, observer, slot, self.plan, self.plan.digest())?;

        let trusted = self.trust.file.observers.get(observer).map(|role| role.channels.as_slice());
        let trusted = trusted.unwrap_or_default();
        if let Some(channel) =
            receipt.begin.channels.iter().find(|claimed| !trusted.contains(claimed))
        {
            let cause =
                format!("the trust file does not trust `{observer}` for the `{channel}` channel");
            return Err(Error::new("untrusted-channel", cause));
        }
        Ok(receipt)
    }
}

/// Stops a good receipt from standing in for another attempt, run or build.
pub fn check_binding(
    receipt: &Receipt,
    observer: &Id,
    slot: Slot,
    plan: &Plan,
    digest: Digest,
) -> Result<()> {
    let begin = &receipt.begin;
    require_same("plan-mismatch", "plan.json", begin.plan, digest)?;
    let claimed = (&begin.observer, &begin.agent, &begin.case, begin.trial);
    if claimed != (observer, &slot.agent.id, &slot.case.id, slot.trial) {
        let cause = format!("its `begin` says that it is {}", receipt.path());
        return Err(Error::new("receipt-misplaced", cause));
    }
    let check = |measured| {
        require_same("subject-mismatch", "the plan's subject", measured, plan.subject.digest)
    };
    begin.subject.map_or(Ok(()), check)
}
