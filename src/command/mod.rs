//! The command line: one file for each command, and the edge at which errors become exit statuses.

mod allowance;
mod args;
mod attempt;
mod confirm;
mod corpus;
mod explain;
mod explore;
mod grammar;
mod list;
mod mutate;
mod outputs;
mod plan;
mod recorder;
mod replay;
mod search;
mod shell;
mod shipped;

use crate::BadInput;
use crate::output::{printable, say};
use crate::search::Status;
use clap::{CommandFactory, Parser};
use grammar::{Arguments, Command};
use shell::{complain, program};
use std::io;
use std::process::ExitCode;
use vmrace_models::runtime::Catalog;

/// What a shell reports for a program that a closed pipe has killed.
const CLOSED_PIPE: u8 = 141;

/// Does what the process's arguments say, with the models of `catalog`.
pub fn main(catalog: &Catalog) -> ExitCode {
    let error = match dispatch(arguments().command, catalog) {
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

fn arguments() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        // The parser quotes what it refuses, and that may be a stranger's file name.
        let harmless = std::env::args_os().map(|it| printable(&it.to_string_lossy()));
        Arguments::try_parse_from(harmless).err().unwrap_or(error).exit()
    })
}

fn dispatch(command: Command, catalog: &Catalog) -> anyhow::Result<Status> {
    match command {
        Command::Check(arguments) => search::check(&arguments, catalog),
        Command::Run(arguments) => search::run(&arguments, catalog),
        Command::Explore(arguments) => explore::explore(&arguments, catalog),
        Command::Replay(arguments) => replay::replay(&arguments, catalog),
        Command::Confirm(arguments) => confirm::confirm(&arguments, catalog),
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
