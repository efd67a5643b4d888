//! Running the command in a folder of its own.

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// OpenJ9 #15939: code-cache reclamation ignores a parked virtual thread.
pub const RACE: &str = r#"title = "A parked virtual thread returns into reclaimed code"
model = "openj9"
seed = 7
expect = "no-freed-frame"

[protocols]
reclamation = "threads-only"

[[threads]]
kind = "virtual"
count = 1
run = ["call A.m", "yield", "return"]

[[threads]]
kind = "platform"
run = ["recompile A.m", "gc global"]
"#;

/// The same workload under today's revision, where it passes.
pub fn fixed() -> String {
    let passing = RACE.replace("expect = \"no-freed-frame\"\n", "");
    passing.replace("reclamation = \"threads-only\"\n", "")
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    /// A folder with `race.toml` and `fixed.toml`.
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.write("race.toml", RACE);
        sandbox.write("fixed.toml", fixed());
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `vmrace` with the arguments that a shell would make of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vmrace"));
        command.args(shlex::split(line).unwrap()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn vmrace(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no `{text}` in:\n{}", self.out);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no `{text}` in:\n{}", self.err);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The only line of JSON.
    #[track_caller]
    pub fn line(&self) -> Value {
        let [line] = self.lines().try_into().unwrap();
        line
    }
}
