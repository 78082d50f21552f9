//! A diff for people.

use super::aspect::Direction;
use super::{CaseChange, Diff, Rate};
use crate::report::columns::{align, cells};
use crate::report::markdown::{self, Page, code};
use crate::text::{count, printable, some_of};

/// Of each direction, the terminal shows this many changes.
const CHANGES_IN_VIEW: usize = 20;

pub fn text(diff: &Diff) -> String {
    let mut out = format!("{} → {}: {}\n", diff.status.before, diff.status.after, summary(diff));
    out.extend(diff.notes.iter().map(|note| format!("note: {}\n", printable(note))));
    let mut section = |title: &str, body: String| {
        if !body.is_empty() {
            out += &format!("\n{title}:\n{body}");
        }
    };
    let rates = moved_rates(diff).map(|(rate, direction)| {
        cells![rate.agent, rate.measure, rate.shares.before, "→", rate.shares.after, direction]
    });
    section("Rates on the cases that both runs have", align("  ", rates));
    let limits = diff.limits.iter().map(|change| {
        let status = format!("{} → {}", change.status.before, change.status.after);
        cells![change.agent, status, change.limit]
    });
    section("Limits", align("  ", limits));
    for &direction in Direction::ALL {
        let mut rows = changes(diff, direction).map(|change| {
            let (name, shares) = (format!("{}/{}", change.agent, change.case), change.shares);
            cells![name, change.measure, shares.before, "→", shares.after, new_rules(change)]
        });
        let mut body = align("  ", rows.by_ref().take(CHANGES_IN_VIEW));
        if let more @ 1.. = rows.count() {
            body += &format!("  … and {more} more; --format json lists them all\n");
        }
        section(title(direction), body);
    }
    for (title, cases) in unmatched(diff) {
        section(title, format!("  {}\n", some_of(cases)));
    }
    out
}

pub fn markdown(diff: &Diff) -> String {
    let mut page = Page::default();
    let [before, after] = [diff.status.before, diff.status.after];
    let [before, after] = [before, after].map(|s| format!("{} {s}", markdown::symbol(s)));
    page.block(format!("## {before} → {after}"));
    page.block(format!("**{}.**", summary(diff)));
    diff.notes.iter().for_each(|note| page.block(format!("> {}", markdown::text(note))));
    let rates = moved_rates(diff).map(|(rate, direction)| {
        let shares = rate.shares;
        markdown::row(cells![
            code(&rate.agent),
            rate.measure,
            shares.before,
            shares.after,
            direction
        ])
    });
    page.list(&markdown::header(&["Agent", "Rate", "Before", "After", "Change"]), rates);
    let limits = diff.limits.iter().map(|change| {
        let (agent, limit, status) =
            (code(&change.agent), markdown::text(&change.limit), change.status);
        format!("- {agent}: {limit}: {} → {}", status.before, status.after)
    });
    page.list("### Limits\n\n", limits);
    for &direction in Direction::ALL {
        let rows = changes(diff, direction).map(|change| {
            let (name, shares) =
                (code(&format!("{}/{}", change.agent, change.case)), change.shares);
            let rules = markdown::text(&new_rules(change));
            markdown::row(cells![name, change.measure, shares.before, shares.after, rules])
        });
        let header = markdown::header(&["Case", "Rate", "Before", "After", "Rules"]);
        page.list(&format!("### {}\n\n{header}", title(direction)), rows);
    }
    for (title, cases) in unmatched(diff) {
        page.block(format!("{title}: {}.", some_of(cases.iter().map(|case| code(case)))));
    }
    page.finish()
}

fn summary(diff: &Diff) -> String {
    if diff.rates.is_empty() {
        return "the runs have no agent and case in common".into();
    }
    let [worse, unclear, better] = [Direction::Worse, Direction::Unclear, Direction::Better]
        .map(|direction| changes(diff, direction).count());
    match worse + unclear + better {
        0 => "no case changed".into(),
        _ => format!(
            "{} for the worse, {unclear} unclear, {better} for the better",
            count(worse, "change")
        ),
    }
}

fn title(direction: Direction) -> &'static str {
    match direction {
        Direction::Worse => "Worse",
        Direction::Unclear => "Unclear, for lack of evidence",
        Direction::Better => "Better",
    }
}

fn moved_rates(diff: &Diff) -> impl Iterator<Item = (&Rate, Direction)> {
    diff.rates.iter().filter_map(|rate| Some((rate, rate.direction?)))
}

fn changes(diff: &Diff, direction: Direction) -> impl Iterator<Item = &CaseChange> {
    diff.cases.iter().filter(move |change| change.direction == direction)
}

fn unmatched(diff: &Diff) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
    let lists = [("No longer run", &diff.removed), ("Newly run", &diff.added)];
    lists.into_iter().filter(|(_, cases)| !cases.is_empty())
}

fn new_rules(change: &CaseChange) -> String {
    if change.new_rules.is_empty() {
        String::new()
    } else {
        format!("new: {}", some_of(&change.new_rules))
    }
}
