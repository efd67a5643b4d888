//! The `vmrace` command, with the models that ship with it.

use std::process::ExitCode;

fn main() -> ExitCode {
    vmrace::main(&vmrace::models::catalog())
}
