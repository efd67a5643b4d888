//! Running another program so that it cannot outlast its welcome.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);
/// A program that has printed this much is taken to be going round in circles.
const OUTPUT_MAX: u64 = 64 << 20;

/// When to end a program.
#[derive(Clone)]
pub struct Limits {
    /// How long it may go without printing.
    pub patience: Duration,
    pub interrupt: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ended(ExitStatus),
    Silent,
    Interrupted,
}

pub struct Output {
    /// Both of its streams, in the order in which it wrote.
    pub text: String,
    pub exit: Exit,
}

impl Output {
    pub fn is_success(&self) -> bool {
        matches!(self.exit, Exit::Ended(status) if status.success())
    }

    /// The end of what it said, on one line.
    pub fn last_words(&self) -> String {
        let lines: Vec<_> = self.text.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
        match self.exit {
            Exit::Interrupted => "interrupted".to_owned(),
            Exit::Silent => "it hangs".to_owned(),
            Exit::Ended(status) if lines.is_empty() => status.to_string(),
            Exit::Ended(_) => lines[lines.len().saturating_sub(6)..].join(" | "),
        }
    }
}

/// Runs `command` to its end or to a limit. Then neither it nor any child of it is left.
pub fn run(command: &mut Command, limits: &Limits) -> io::Result<Output> {
    let mut file = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let exit = Group(command.spawn()?).watch(&file, limits)?;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_MAX).read_to_end(&mut bytes)?;
    Ok(Output { text: String::from_utf8_lossy(&bytes).into_owned(), exit })
}

/// A process with its children, which end when it is dropped.
struct Group(Child);

impl Group {
    fn watch(mut self, output: &File, limits: &Limits) -> io::Result<Exit> {
        let (mut printed, mut since) = (0, Instant::now());
        loop {
            if let Some(status) = self.0.try_wait()? {
                return Ok(Exit::Ended(status));
            }
            let length = output.metadata()?.len();
            if length > printed {
                (printed, since) = (length, Instant::now());
            }
            if limits.interrupt.load(Ordering::Relaxed) {
                return Ok(Exit::Interrupted);
            }
            if printed > OUTPUT_MAX {
                return Err(io::Error::other("it prints without end"));
            }
            if since.elapsed() > limits.patience {
                return Ok(Exit::Silent);
            }
            sleep(POLL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
