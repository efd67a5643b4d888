//! The commands. Each one's own options are beside its code.

use super::{confirm, corpus, explore, list, mutate, replay, search, shipped};
use clap::{Parser, Subcommand};

/// Find, record and replay races in JVM runtime protocols.
#[derive(Parser)]
#[command(
    name = "vmrace",
    version,
    after_help = "\
Examples:
  vmrace check shipped:15939          Find a real OpenJ9 bug, and verify its fix
  vmrace shipped --write scenarios    Copy the shipped scenarios, to start your own from
  vmrace list openj9                  See what a scenario can say
  vmrace run scenarios --for 10m      Hunt with random schedules on all cores

Exit status: 0 as expected, 1 not as expected, 2 bad input, 3 gave up."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search every interleaving of each case
    #[command(after_help = "\
Examples:
  vmrace check scenarios --junit results.xml
  vmrace check race.toml --set reclamation=pr-16374 --expect pass
  vmrace check race.toml --engine loom --preemptions 3")]
    Check(search::CheckArguments),
    /// Sample interleavings, each decided by its seed
    #[command(after_help = "\
Examples:
  vmrace run race.toml --seed 42 --runs 1
  vmrace run stress.toml --save-scenario regression.toml
  vmrace run scenarios --engine shuttle
  vmrace run stress.toml --for 10m --shard 2/8")]
    Run(search::RunArguments),
    /// Generate workloads until one breaks a model
    #[command(after_help = "\
Examples:
  vmrace explore openj9 --set reclamation=pr-17527 --baseline today
  vmrace explore hotspot --for 10m --save findings

Exit status: 0 nothing found, 1 something found, 2 bad input, 3 gave up.")]
    Explore(explore::Arguments),
    /// Run a recording again, and tell its story
    #[command(after_help = "\
Examples:
  vmrace check race.toml --record race.recording.json
  vmrace replay race.recording.json --full
  vmrace replay race.recording.json --html race.html")]
    Replay(replay::Arguments),
    /// Try a counterexample on a real JVM
    #[command(after_help = "\
Examples:
  vmrace confirm shipped:reports-twice --java \"$JAVA_HOME\"
  vmrace confirm race.recording.json --java java --emit reproducer
  vmrace confirm --random 100 --java java

Exit status: 0 confirmed, 1 refuted, 2 bad input or an unfit JDK, 3 cannot tell.")]
    Confirm(confirm::Arguments),
    /// Switch off one lock, fence, wait or store at a time, and say what then fails
    #[command(after_help = "\
Examples:
  vmrace mutate race.toml --case pr-16374
  vmrace mutate scenarios --today --until-caught")]
    Mutate(mutate::Arguments),
    /// Show the models, or one model's revisions, operations and properties
    List(list::Arguments),
    /// Show the scenarios that are built in, or write them out
    Shipped(shipped::Arguments),
    /// Measure the scenarios that retell an upstream bug, and print a Markdown table
    #[command(after_help = "Example:\n  vmrace corpus scenarios > docs/corpus.md")]
    Corpus(corpus::Arguments),
    /// Print a script that completes arguments in a shell
    #[command(after_help = "Example:\n  source <(vmrace completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}
