//! `observe mcp`, `run`, `pack` and `demo`.

mod mcp;
mod sharing;
