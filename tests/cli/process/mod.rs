//! `evigate observe process`. The agents are shell scripts, and act only in scratch folders.
#![cfg(target_os = "linux")]

mod checks;
mod confinement;
mod files;
mod guard;
mod limits;
mod network;
mod programs;
mod rig;
mod variables;
mod workloads;
