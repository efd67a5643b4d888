//! Loom and shuttle read the environment and print their failures. Neither must show.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{LOOM, SHUTTLE, panicking, racy_counter};

const CHILD: &str = "VMRACE_TEST_CHILD";
const TEST: &str = "environment::no_variable_changes_a_report_prints_or_writes_a_file";

const VARIABLES: [&str; 13] = [
    "LOOM_CHECKPOINT_FILE",
    "LOOM_CHECKPOINT_INTERVAL",
    "LOOM_LOCATION",
    "LOOM_LOG",
    "LOOM_MAX_BRANCHES",
    "LOOM_MAX_DURATION",
    "LOOM_MAX_PERMUTATIONS",
    "LOOM_MAX_PREEMPTIONS",
    "SHUTTLE_ALWAYS_PERSIST_SEED",
    "SHUTTLE_ANNOTATION_FILE",
    "SHUTTLE_CAPTURE_BACKTRACE",
    "SHUTTLE_RANDOM_SEED",
    "SHUTTLE_SILENCE_WARNINGS",
];

/// A pass, a violation and a panic, under each of the two.
fn reports() -> String {
    let models = [racy_counter(3).checking(|_| false), racy_counter(2), panicking()];
    let reports = [SHUTTLE, LOOM].map(|engine| models.each_ref().map(engine));
    format!("{reports:?}")
}

/// Runs itself in a child process, to have the environment and the standard error to itself.
#[test]
fn no_variable_changes_a_report_prints_or_writes_a_file() {
    if env::var_os(CHILD).is_some() {
        return println!("{}", reports());
    }
    let expected = reports();
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    for value in ["1", "not a number"] {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", TEST, "--nocapture"])
            .current_dir(&folder)
            .env(CHILD, "1")
            .envs(VARIABLES.map(|name| (name, value)))
            .output()
            .unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert!(String::from_utf8_lossy(&output.stdout).contains(&expected), "with {value}");
    }
    fs::remove_dir(folder).expect("no file was written");
}
