//! The files that the command writes, and the lines that it prints for a shell.

use crate::sandbox::{RACE, Ran, Sandbox, fixed};
use quick_junit::Report;
use std::fs;
use std::process::{Command, Stdio};
use std::thread;
use vmrace::recording::Recording;

fn junit(sandbox: &Sandbox) -> Report {
    Report::deserialize_from_str(&sandbox.read("out.xml")).unwrap()
}

#[test]
fn parallel_writers_of_one_recording_lose_none() {
    let sandbox = Sandbox::new();
    sandbox.vmrace("check race.toml --record first.json").exits(0);
    let recording = Recording::read(sandbox.path("first.json")).unwrap();
    let path = sandbox.path("all/r.json");
    thread::scope(|scope| {
        for seed in 0..24 {
            let (own, path) = (Recording { seed: Some(seed), ..recording.clone() }, &path);
            scope.spawn(move || own.write(path).unwrap());
        }
    });
    let files = fs::read_dir(sandbox.path("all")).unwrap();
    let mut seeds: Vec<_> =
        files.map(|it| Recording::read(it.unwrap().path()).unwrap().seed.unwrap()).collect();
    seeds.sort();
    assert_eq!(seeds, Vec::from_iter(0..24));
}

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let sandbox = Sandbox::new();
    sandbox.write("race.txt", RACE);
    sandbox.vmrace("check race.toml --record r.json.1").exits(0);
    sandbox.vmrace("check race.toml --record r.json").exits(0);
    let recording = sandbox.read("r.json.1");
    for command in [
        "replay r.json.1 --html r.json.1",
        "replay r.json --html r.json.1",
        "check race.toml --junit r.json.1",
        "check race.txt --junit ./race.txt",
        "check race.txt --record race.txt",
        "check race.toml --record out --junit ./out",
    ] {
        assert_eq!(sandbox.vmrace(command).exits(2).out, "", "{command}");
    }
    assert_eq!([sandbox.read("r.json.1"), sandbox.read("race.txt")], [&recording, RACE]);
}

#[test]
#[cfg(unix)]
fn a_link_stays_and_its_target_is_written_unless_that_is_an_input() {
    let sandbox = Sandbox::new();
    let link = |name: &str, to: &str| std::os::unix::fs::symlink(to, sandbox.path(name)).unwrap();
    let names = ["out.xml", "r.json", "page.html", "saved.toml"];
    names.iter().for_each(|name| link(name, &format!("elsewhere/{name}")));
    // The first time round the links dangle.
    for _ in 0..2 {
        let command = "check race.toml --junit out.xml --record r.json --save-scenario saved.toml";
        assert_eq!(sandbox.vmrace(command).exits(0).err, "");
        sandbox.vmrace("replay r.json --html page.html").exits(0);
        for name in names {
            assert!(sandbox.path(name).is_symlink() && sandbox.path(name).is_file(), "{name}");
        }
    }
    link("trap", "fixed.toml");
    sandbox.vmrace("check race.toml --junit trap").exits(2);
    sandbox.vmrace("check race.toml --record trap").exits(2);
    assert_eq!(sandbox.read("fixed.toml"), fixed());
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_to_standard_output_follows_the_verdicts() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("/proc/self/fd/1", sandbox.path("stdout")).unwrap();
    let command = "check fixed.toml --junit stdout";
    let piped = sandbox.vmrace(command).exits(0).out;
    let file = fs::File::create(sandbox.path("out.txt")).unwrap();
    Ran::of(sandbox.command(command).stdout(file)).exits(0);
    for out in [piped, sandbox.read("out.txt")] {
        assert!(out.starts_with("fixed.toml") && out.contains("<testsuites"), "{out}");
    }
    assert!(sandbox.path("stdout").is_symlink());
}

#[test]
fn a_standard_error_that_takes_nothing_costs_no_verdict() {
    let sandbox = Sandbox::new();
    for (command, status) in [("run race.toml --keep-going --runs 50", 0), ("check none.toml", 2)] {
        let (_, closed) = std::io::pipe().unwrap();
        Ran::of(sandbox.command(command).stderr(closed)).exits(status);
    }
}

#[test]
#[cfg(unix)]
fn a_files_name_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let odd = "g\u{1b}]0;x\u{7}";
    sandbox.write(&format!("{odd}.toml"), "x");
    sandbox.write(&format!("{odd}.json"), "x");
    sandbox.write(&format!("{odd}/race.toml"), RACE);
    for command in [
        "check ?.toml",
        "check ?.toml.missing",
        "check --?.toml",
        "replay ?.json",
        "check ?/race.toml --record ?.json --save-scenario ?.toml",
        "check race.toml --junit ?.toml/out.xml",
        "run race.toml --keep-going --runs 50 --record-dir ?",
    ] {
        let ran = Ran::of(sandbox.command(&command.replace('?', odd)).env("CLICOLOR_FORCE", "1"));
        let all = ran.out + &ran.err;
        assert!(all.contains("]0;x") && !all.contains("\u{1b}]"), "{command}: {all:?}");
    }
}

#[test]
fn junit_holds_only_what_xml_allows_and_keeps_remarks() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.toml", fixed().replace("A parked", r"\uffff\ufffe\u0000\u0008"));
    sandbox.vmrace("run odd.toml --max-steps 1 --junit out.xml").exits(3);
    assert!(!sandbox.read("out.xml").contains(['\u{ffff}', '\u{fffe}', '\0', '\u{8}']));
    let test = &junit(&sandbox).test_suites[0].test_cases[0];
    assert!(test.system_out.as_ref().unwrap().contains("raise --max-steps"));
}

#[test]
fn a_command_that_ends_early_leaves_no_earlier_report_to_pass_for_its_own() {
    let sandbox = Sandbox::new();
    let passing = "check fixed.toml --junit out.xml";
    sandbox.vmrace(passing).exits(0);
    sandbox.vmrace(&format!("{passing} --case none")).exits(2);
    assert_eq!(junit(&sandbox).errors, 1);
    sandbox.vmrace(passing).exits(0);
    let (_, closed) = std::io::pipe().unwrap();
    Ran::of(sandbox.command(passing).stdout(closed)).exits(141);
    assert_eq!(junit(&sandbox).errors, 1);
}

#[test]
fn a_shard_that_ran_nothing_is_no_pass() {
    let sandbox = Sandbox::new();
    let ran = sandbox.vmrace("run shipped:15939 --runs 1 --shard 1/2 --junit out.xml");
    ran.exits(2).complains("it ran nothing");
    assert_eq!(junit(&sandbox).errors, 1);
}

#[test]
#[cfg(unix)]
fn a_shell_and_the_command_accept_the_printed_lines_whatever_the_names() {
    let sandbox = Sandbox::new();
    for (file, case) in [("-x.toml", "-Xjit"), ("a\tb'.toml", r"new\nline $HOME é")] {
        sandbox.write(file, format!("{RACE}[[cases]]\nname = \"{case}\""));
        let first = Ran::of(sandbox.command("run --record=-r.json --").arg(file)).exits(0);
        for label in ["reproduce:", "replay:"] {
            let line = first.out.lines().find_map(|line| line.strip_prefix(label)).unwrap();
            let mut shell = Command::new("bash");
            shell.args(["-c", &format!("vmrace() {{ \"$0\" \"$@\"; }}; {line}")]);
            shell.arg(env!("CARGO_BIN_EXE_vmrace")).current_dir(sandbox.path("."));
            Ran::of(shell.stdin(Stdio::null())).exits(0).says("violation of no-freed-frame");
        }
    }
}

#[test]
fn a_long_recording_is_a_small_file_that_still_replays_and_draws() {
    let sandbox = Sandbox::new();
    let busy = "[[threads]]\nkind = 'platform'\n\
                run = [{ repeat = 10100, run = ['call B.n', 'return'] }]";
    sandbox.write("long.toml", format!("model = 'openj9'\n{busy}"));
    sandbox.vmrace("run long.toml --runs 1 --record r.json").exits(0);
    let mut recording = Recording::read(sandbox.path("r.json")).unwrap();
    assert!(recording.is_outline() && sandbox.read("r.json").len() < 20 * recording.length());
    sandbox.vmrace("replay r.json --html page.html").exits(0).says("reproduced");
    assert!(sandbox.read("page.html").contains("calls B.n"));

    recording.schedule.decisions[1].choices = vec![7];
    sandbox.write("changed.json", recording.to_json());
    sandbox.vmrace("replay changed.json").exits(1).says("diverges at step 2");

    let decisions = &mut recording.schedule.decisions;
    decisions.resize(200_001, decisions[0].clone());
    sandbox.write("huge.json", recording.to_json());
    sandbox.vmrace("replay huge.json --html page.html").exits(2).complains("has 200,001 steps");
}
