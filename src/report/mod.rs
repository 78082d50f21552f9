//! Shows a verification to people and to other tools.

pub mod terminal;
