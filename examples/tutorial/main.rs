//! The crate that `docs/tutorial.md` builds: the `vmrace` command with protocols and revisions of
//! its own.
//!
//! ```sh
//! cargo run --example tutorial -- check examples/tutorial/scenarios
//! ```

pub(crate) mod body;
mod handshake;
mod profiler;
mod sweeper;
mod walk;

use vmrace::models::kernel::Jvm;
use vmrace::models::runtime::Catalog;

pub(crate) fn catalog() -> Catalog {
    let openj9 = handshake::add_revisions(walk::openj9().with(profiler::Profiler));
    vmrace::models::catalog().with(sweeper::sweeper()).with(openj9)
}

fn main() -> std::process::ExitCode {
    vmrace::main(&catalog())
}

#[test]
fn every_scenario_goes_as_expected() {
    vmrace::assert_scenarios(&catalog(), "examples/tutorial/scenarios");
}
