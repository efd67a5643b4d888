//! The command line: one file for each command, and the edge at which errors become exit statuses.

mod args;
mod corpus;
mod explain;
mod list;
mod mutate;
mod plan;
mod recorder;
mod replay;
mod search;
mod shipped;

use crate::BadInput;
use crate::output::say;
use crate::search::Status;
use args::{Arguments, Command};
use clap::{CommandFactory, Parser};
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use vmrace_models::runtime::Catalog;

/// What a shell reports for a program that a closed pipe, or Ctrl-C, has killed.
const CLOSED_PIPE: u8 = 141;
const KILLED: i32 = 130;

/// Does what the process's arguments say, with the models of `catalog`.
pub fn main(catalog: &Catalog) -> ExitCode {
    let error = match dispatch(Arguments::parse().command, catalog) {
        Ok(status) => return status.into(),
        Err(error) => error,
    };
    if (error.downcast_ref::<io::Error>()).is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    {
        return CLOSED_PIPE.into();
    }
    complain(&error.downcast().unwrap_or_else(|other| BadInput::new(format!("{other:#}"))));
    Status::BadInput.into()
}

fn dispatch(command: Command, catalog: &Catalog) -> anyhow::Result<Status> {
    match command {
        Command::Check(arguments) => search::check(&arguments, catalog),
        Command::Run(arguments) => search::run(&arguments, catalog),
        Command::Replay(arguments) => replay::replay(&arguments, catalog),
        Command::Mutate(arguments) => mutate::mutate(&arguments, catalog),
        Command::Corpus(arguments) => corpus::corpus(&arguments, catalog),
        Command::List(arguments) => list::list(&arguments, catalog),
        Command::Shipped(arguments) => shipped::shipped(&arguments),
        Command::Completions { shell } => {
            // Into a buffer, since the generator panics on a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), program(), &mut script);
            say!("{}", String::from_utf8(script)?.trim_end())?;
            Ok(Status::AsExpected)
        }
    }
}

fn complain(error: &BadInput) {
    anstream::eprintln!("{}\n", error.styled());
}

/// What this command is called. A user's crate has its own name for it.
fn program() -> String {
    let path = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    path.file_stem().map_or("vmrace".into(), |name| name.to_string_lossy().into_owned())
}

/// A line for a shell that runs this program with `arguments`.
fn command_line(arguments: impl IntoIterator<Item: AsRef<str>>) -> String {
    let quote = |word: &str| {
        let word = crate::output::printable(word);
        shlex::try_quote(&word).expect("it has no NUL").into_owned()
    };
    let words = arguments.into_iter().map(|word| quote(word.as_ref()));
    [quote(&program())].into_iter().chain(words).collect::<Vec<_>>().join(" ")
}

/// A flag that the first Ctrl-C sets, so that searches report what they covered. The second kills.
fn catch_interrupt() -> anyhow::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    let handler_flag = Arc::clone(&flag);
    ctrlc::set_handler(move || {
        if handler_flag.swap(true, Ordering::Relaxed) {
            std::process::exit(KILLED);
        }
    })?;
    Ok(flag)
}
