//! The `vmrace` command, with the models that ship with it.

use std::process::ExitCode;

/// It asks for huge pages, without which a step among 100,000 threads waits on the page tables.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    vmrace::main(&vmrace::models::catalog())
}
