//! The process observer: runs a command and records what it did.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use super::{Job, Notice, Output};
use crate::collect::Recording;
use crate::error::{Error, IoContext, Result};
use crate::model::event::{Channel, Exec};
use crate::model::receipt::Ending;

/// Runs the agent and then the case's success checks, and records both.
pub fn observe(job: &Job) -> Result<Recording> {
    let mut recording = confine(job)?;
    recording.channels.push(Channel::Process);
    let argv = job.command.iter().map(|word| word.to_string_lossy().into()).collect();
    recording.push(Exec { argv: Some(argv), ..Exec::default() });
    recording.gap(Channel::Process, "only the first process was seen");
    Ok(recording)
}

/// Runs the agent with the same confinement and limits, for an observer that watches something
/// else. The recording has no events or channels: only `outcome`, `subject`, `workspace` and `home`.
pub fn confine(job: &Job) -> Result<Recording> {
    let workspace = job.workspace.canonicalize().or_cannot("open", &job.workspace)?;
    let (program, args) = job.command.split_first().ok_or_else(|| Error::usage("no command"))?;
    let names = ["PATH", "HOME"].into_iter().chain(job.options.env.iter().map(String::as_str));
    let stream = || match &job.output {
        Output::Inherit => Stdio::inherit(),
        Output::Discard => Stdio::null(),
        Output::File(file) => file.try_clone().map_or_else(|_| Stdio::null(), Stdio::from),
    };
    let mut child = Command::new(program)
        .args(args)
        .current_dir(&workspace)
        .env_clear()
        .envs(names.filter_map(|name| Some((name, env::var_os(name)?))))
        .envs(job.options.set_env.iter().cloned())
        .stdout(stream())
        .stderr(stream())
        .spawn()
        .or_cannot("start", program.as_ref())?;
    let mut recording = Recording {
        subject: job.subject,
        workspace: Some(workspace.to_string_lossy().into()),
        ..Recording::default()
    };
    let started = Instant::now();
    loop {
        if let Some(status) = child.try_wait().or_cannot("wait for", program.as_ref())? {
            (job.notify)(Notice::Exited(status));
            return Ok(recording);
        }
        if job.cancel.is_cancelled() || started.elapsed() > job.options.timeout {
            recording.outcome = Ending::Aborted;
            child.kill().or_cannot("end", program.as_ref())?;
        }
        thread::sleep(Duration::from_millis(5));
    }
}
