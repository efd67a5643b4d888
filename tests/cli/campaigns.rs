//! Campaigns and shards.

use crate::sandbox::{RACE, Sandbox};
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

/// For each cause, its first seed and how many seeds have it.
type Causes = BTreeMap<String, (u64, u64)>;

fn add_causes(causes: &mut Causes, sandbox: &Sandbox, options: &str) {
    let command = format!("run race.toml --runs 300 --keep-going --json --no-record {options}");
    for failure in sandbox.vmrace(&command).line()["failures"].as_array().unwrap() {
        let cause = failure["cause"].as_str().unwrap().to_owned();
        let (seed, count) = causes.entry(cause).or_insert((u64::MAX, 0));
        *seed = failure["seed"].as_u64().unwrap().min(*seed);
        *count += failure["count"].as_u64().unwrap();
    }
}

#[test]
fn shards_find_exactly_what_the_whole_range_finds() {
    let sandbox = Sandbox::new();
    let (mut whole, mut sharded) = (Causes::new(), Causes::new());
    add_causes(&mut whole, &sandbox, "--jobs 1");
    for shard in 1..=7 {
        add_causes(&mut sharded, &sandbox, &format!("--jobs 3 --shard {shard}/7"));
    }
    assert_eq!(sharded, whole);
    let first = sandbox.vmrace("run race.toml --json").line()["seed"].as_u64();
    assert_eq!(whole.values().map(|&(seed, _)| seed).min(), first);
}

#[test]
fn a_surprise_decides_the_verdict_even_beside_an_expected_violation() {
    let sandbox = Sandbox::new();
    sandbox.write("two.toml", RACE.replace("\"gc global\"", "'gc global', 'await never'"));
    let line = sandbox.vmrace("run two.toml --keep-going --runs 300 --json").exits(1).line();
    let failures = line["failures"].as_array().unwrap();
    let mut properties: Vec<_> =
        failures.iter().map(|it| it["property"].as_str().unwrap()).collect();
    properties.dedup();
    assert_eq!(properties, ["deadlock", "no-freed-frame"]);
    assert_eq!(failures.iter().map(|it| it["count"].as_u64().unwrap()).sum::<u64>(), 300);
}

#[test]
fn a_campaign_that_gives_up_is_incomplete_unless_it_has_found_a_surprise() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "long.toml",
        RACE.replace("\"gc global\"", "'gc global', { forever = ['call B.n', 'return'] }"),
    );
    let command = "run long.toml --keep-going --runs 300 --max-steps 200 --no-shrink --json";
    let line = sandbox.vmrace(command).exits(3).line();
    assert_eq!(line["reason"], "a run was still going after 200 steps");
    assert_eq!(line["failures"][0]["property"], "no-freed-frame");
    sandbox.vmrace(&format!("{command} --expect pass")).exits(1);
}

/// A campaign that has just announced its first recording, and that recording.
fn under_way(sandbox: &Sandbox, files: &str) -> (Child, String) {
    let mut command = sandbox.command(&format!("run {files} --for 10m --jobs 1 --json"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut news = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut news).unwrap();
    (child, news.trim().rsplit(' ').next().unwrap().to_owned())
}

#[test]
fn a_kill_loses_no_failure() {
    let sandbox = Sandbox::new();
    let (mut child, recording) = under_way(&sandbox, "race.toml");
    child.kill().unwrap();
    child.wait().unwrap();
    sandbox.vmrace(&format!("replay {recording}")).exits(0);
}

#[test]
#[cfg(unix)]
fn an_interrupt_keeps_what_was_found_and_leaves_the_rest_incomplete() {
    let sandbox = Sandbox::new();
    let (mut child, _) = under_way(&sandbox, "race.toml fixed.toml");
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let mut out = String::new();
    child.stdout.take().unwrap().read_to_string(&mut out).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([&lines[0]["verdict"], &lines[1]["verdict"]], ["incomplete"; 2]);
    assert_eq!(lines[0]["failures"][0]["property"], "no-freed-frame");
}
