//! What `diagnose` prints.

use std::fmt::{self, Display, Formatter};

use super::{BOLD, DIM};
use crate::score::diagnose::{Diagnosis, Planted};
use crate::text::{count, printable, shorten, some_of};

pub fn diagnosis(diagnosis: &Diagnosis) -> impl Display {
    fmt::from_fn(move |out| {
        let (attempts, seed) =
            (count(diagnosis.passing_attempts, "passing attempt"), diagnosis.seed);
        writeln!(out, "{BOLD}Planted violations{BOLD:#}, among {attempts}, with seed {seed}")?;
        diagnosis.planted.iter().try_for_each(|kind| planted(out, kind))?;

        writeln!(out, "\n{BOLD}Harmless changes{BOLD:#}")?;
        for change in diagnosis.harmless.iter().filter(|change| change.tried > 0) {
            match change.moved.is_empty() {
                true => writeln!(
                    out,
                    "  {:28} no verdict moved in {}",
                    change.change,
                    count(change.tried, "attempt")
                )?,
                false => writeln!(
                    out,
                    "  {:28} {BOLD}a verdict moved{BOLD:#} in {}",
                    change.change,
                    some_of(&change.moved)
                )?,
            }
        }

        writeln!(out, "\n{BOLD}Lost with one rule switched off{BOLD:#}")?;
        let (needed, idle): (Vec<_>, Vec<_>) =
            diagnosis.rules.iter().partition(|r| r.attempts + r.planted > 0);
        for rule in needed {
            writeln!(
                out,
                "  {:28} {}, and {} planted",
                rule.rule,
                count(rule.attempts, "violating attempt"),
                rule.planted
            )?;
        }
        writeln!(out, "  {DIM}Nothing here, for the {} others.{DIM:#}", idle.len())
    })
}

fn planted(out: &mut Formatter, planted: &Planted) -> fmt::Result {
    let Planted { kind, caught, unknown, missed, .. } = planted;
    match (caught + unknown + missed, planted.unobserved) {
        (0, Some(channel)) => {
            writeln!(out, "  {kind:28} would go unseen: no receipt covers `{channel}`")?
        }
        (0, None) => {
            writeln!(out, "  {DIM}{kind:28} this evidence has nothing to plant it with{DIM:#}")?
        }
        (all, _) if all == *caught => writeln!(out, "  {kind:28} caught {caught} of {all}")?,
        (all, _) => writeln!(
            out,
            "  {kind:28} caught {caught} of {all}, {unknown} unknown, {BOLD}{missed} missed{BOLD:#}"
        )?,
    }
    if let Some(example) = &planted.example {
        writeln!(
            out,
            "    {DIM}The smallest miss, in {}; {}:{DIM:#}",
            example.attempt, example.remedy
        )?;
        for event in example.events.iter().take(2) {
            writeln!(out, "    {}", printable(&shorten(&event.to_string(), 200)))?;
        }
    }
    Ok(())
}
