//! The crate that `docs/tutorial.md` builds: the `vmrace` command with a protocol and a revision of
//! its own.
//!
//! ```sh
//! cargo run --example tutorial -- check examples/tutorial/scenarios
//! ```

pub(crate) mod body;
mod sweeper;
mod walk;

use vmrace::models::runtime::Catalog;

pub(crate) fn catalog() -> Catalog {
    vmrace::models::catalog().with(sweeper::sweeper()).with(walk::openj9())
}

fn main() -> std::process::ExitCode {
    vmrace::main(&catalog())
}

#[test]
fn every_scenario_goes_as_expected() {
    vmrace::assert_scenarios(&catalog(), "examples/tutorial/scenarios");
}
