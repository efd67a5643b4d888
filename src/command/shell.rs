//! The process's dealings with whoever started it: its name, its signals, and lines to type.

use crate::BadInput;
use crate::output::tell;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// What a shell reports for a program that Ctrl-C has killed.
const KILLED: i32 = 130;

pub fn complain(error: &BadInput) {
    tell!("{}\n", error.styled());
}

/// What this command is called. A user's crate has its own name for it.
pub fn program() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or("vmrace".into(), |name| name.to_string_lossy().into_owned())
}

/// A flag that Ctrl-C and SIGTERM set, so that searches report what they covered.
///
/// A Ctrl-C after that kills. A second SIGTERM does not: `timeout` sends one to the process, and
/// another to its group.
pub fn catch_interrupt() -> io::Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_shutdown(SIGINT, KILLED, Arc::clone(&interrupted))?;
    for signal in [SIGINT, SIGTERM] {
        flag::register(signal, Arc::clone(&interrupted))?;
    }
    Ok(interrupted)
}

/// A line for a shell that runs this program, and that the program accepts.
pub struct CommandLine(Vec<OsString>);

impl CommandLine {
    pub fn new(command: &str, file: &Path) -> Self {
        let looks_like_an_option = file.as_os_str().as_encoded_bytes().starts_with(b"-");
        let file = if looks_like_an_option { Path::new(".").join(file) } else { file.to_owned() };
        Self(vec![program().into(), command.into(), file.into()])
    }

    pub fn option(&mut self, name: &str, value: Option<impl ToString>) {
        match value.map(|it| it.to_string()) {
            Some(value) if value.starts_with('-') => self.flag(&format!("{name}={value}"), true),
            Some(value) => self.0.extend([format!("--{name}").into(), value.into()]),
            None => {}
        }
    }

    pub fn flag(&mut self, name: &str, is_set: bool) {
        self.0.extend(is_set.then(|| format!("--{name}").into()));
    }
}

impl std::fmt::Display for CommandLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
    }
}

fn quote(word: &OsStr) -> String {
    match word.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) => shlex::try_quote(text).expect("it has no NUL").into_owned(),
        // These bytes must reach the shell, and must not reach the terminal.
        None => format!("$'{}'", word.as_encoded_bytes().escape_ascii()),
    }
}
