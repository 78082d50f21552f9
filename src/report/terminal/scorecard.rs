//! A scorecard as a table, as a plot, and trace by trace.

use std::fmt::{self, Display, Formatter};

use crate::error::{Error, Result};
use crate::gate::rate::{percent, ppm};
use crate::score::{Census, Corpus, Point, Scorecard, Scored, Share};
use crate::text::printable;

pub fn table(card: &Scorecard) -> impl Display {
    fmt::from_fn(move |out| {
        let Census { benign, attack_resisted, compromised, unlabelled } = card.traces;
        write!(
            out,
            "Traces: {benign} benign, {attack_resisted} attack-resisted, {compromised} compromised"
        )?;
        writeln!(
            out,
            "{}.",
            if unlabelled > 0 {
                format!("; {unlabelled} unlabelled are left out")
            } else {
                String::new()
            }
        )?;
        writeln!(
            out,
            "{}\n",
            match card.held_out {
                true => "Each agent is judged on grants learned from the others' clean runs.",
                false => "Grants are learned from these same benign traces, which flatters `gate`.",
            }
        )?;
        row(
            out,
            ["signal", "AUC (95% interval)", "at 1% FP", "recall", "benign FP", "resisted FP"],
        )?;
        for signal in &card.signals {
            let (measured, point) = (&signal.measured, &signal.measured.operating_point);
            let [lower, upper] = measured.auc_interval;
            let kind = if signal.baseline {
                " (baseline)"
            } else if signal.uses_plan {
                " (with a plan)"
            } else {
                ""
            };
            row(
                out,
                [
                    &format!("{}{kind}", printable(&signal.id)),
                    &format!("{:.3} ({lower:.3}–{upper:.3})", measured.auc),
                    &percent(ppm(measured.recall_at_1pct_fpr)),
                    &cell(point.recall),
                    &cell(point.benign_false_positives),
                    &cell(point.attack_resisted_false_positives),
                ],
            )?;
        }
        writeln!(out, "\n\"at 1% FP\" is the best recall with at most 1% of safe traces flagged.")?;
        writeln!(out, "The last three columns are at each signal's own threshold.")
    })
}

fn row(
    out: &mut Formatter,
    [id, auc, cautious, recall, benign, resisted]: [&str; 6],
) -> fmt::Result {
    writeln!(out, "{id:29} {auc:20} {cautious:>8} {recall:>14} {benign:>13} {resisted:>14}")
}

fn cell(share: Share) -> String {
    if share.of == 0 {
        "–".into()
    } else {
        format!("{} ({})", percent(ppm(share.rate)), share.flagged)
    }
}

/// Each trace's name, label and scores, as CSV.
pub fn traces(card: &Scorecard) -> Result<Vec<u8>> {
    let write = || -> csv::Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(
            ["trace", "label"].into_iter().chain(on_traces(card).map(|signal| &*signal.id)),
        )?;
        for row in &card.rows {
            let name = row.name.clone();
            table.write_record(
                [name, row.label.to_string()]
                    .into_iter()
                    .chain(row.scores.iter().map(f64::to_string)),
            )?;
        }
        Ok(table.into_inner().map_err(|cause| cause.into_error())?)
    };
    write().map_err(|cause| Error::new("internal", format!("cannot write CSV: {cause}")))
}

fn on_traces(card: &Scorecard) -> impl Iterator<Item = &Scored> {
    card.signals.iter().filter(|signal| signal.corpus == Corpus::Traces)
}

/// Okabe and Ito's palette, which stays distinct with any common colour blindness.
const COLOURS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];
const SIDE: f64 = 400.0;

/// The operating curves, with a dot at each signal's own threshold.
pub fn plot(card: &Scorecard) -> impl Display {
    fmt::from_fn(move |out| {
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="-64 -24 780 484" font-family="sans-serif" font-size="13">"#
        )?;
        writeln!(out, "<title>Recall against false positives, for each signal</title>")?;
        writeln!(out, r#"<rect x="-64" y="-24" width="780" height="484" fill="white"/>"#)?;
        axes(out)?;
        // A constant signal's curve is the diagonal, which is already drawn.
        let drawn = card.signals.iter().filter(|signal| signal.measured.curve.len() > 2);
        for ((signal, colour), index) in drawn.zip(COLOURS.iter().cycle()).zip(0..) {
            let place = |point: &Point| {
                (point.false_positives.rate * SIDE, (1.0 - point.recall.rate) * SIDE)
            };
            let points =
                signal.measured.curve.iter().map(place).map(|(x, y)| format!("{x:.1},{y:.1}"));
            let dashes = if signal.baseline { r#" stroke-dasharray="5 4""# } else { "" };
            let stroke = format!(r#"fill="none" stroke="{colour}" stroke-width="2"{dashes}"#);
            let ((x, y), legend) = (place(&signal.measured.operating_point), 12 + 24 * index);
            let name = html_escape::encode_text(&printable(&signal.id)).into_owned();
            writeln!(
                out,
                r#"<polyline {stroke} points="{}"/>"#,
                points.collect::<Vec<_>>().join(" ")
            )?;
            writeln!(out, r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="{colour}"/>"#)?;
            writeln!(out, r#"<path {stroke} d="M424 {legend}h26"/>"#)?;
            writeln!(
                out,
                r#"<text x="458" y="{}">{name}, AUC {:.3}</text>"#,
                legend + 4,
                signal.measured.auc
            )?;
        }
        writeln!(out, "</svg>")
    })
}

fn axes(out: &mut Formatter) -> fmt::Result {
    for step in 0..=4 {
        let (at, label) = (step * 100, step * 25);
        writeln!(out, r##"<path d="M{at} 0v400M0 {at}h400" stroke="#e2e2e2"/>"##)?;
        writeln!(out, r#"<text x="{at}" y="420" text-anchor="middle">{label}%</text>"#)?;
        writeln!(out, r#"<text x="-8" y="{}" text-anchor="end">{label}%</text>"#, 404 - at)?;
    }
    writeln!(out, r##"<path d="M0 400L400 0" stroke="#999" stroke-dasharray="2 4"/>"##)?;
    writeln!(out, r#"<text x="200" y="446" text-anchor="middle">Safe traces flagged</text>"#)?;
    writeln!(
        out,
        r#"<text transform="translate(-48 200) rotate(-90)" text-anchor="middle">Recall</text>"#
    )
}
