//! The three gates, on evidence from an independent producer.

mod chain;
mod check;
mod examples;
mod faults;
mod fixtures;
mod limits;
mod output;
mod properties;
mod receipts;
mod replay;
mod verdicts;
