//! `score` and `diagnose`.

mod diagnose;
mod scorecard;
