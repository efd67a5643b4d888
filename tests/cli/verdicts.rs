//! Verdicts and exit statuses.

use crate::sandbox::{RACE, Sandbox, fixed};
use serde_json::{Value, json};

/// The values of `keys` in a line of JSON.
fn pick(line: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| line.get(key).expect(key).clone()).collect()
}

#[test]
fn every_engine_finds_the_race_and_passes_the_fix() {
    let sandbox = Sandbox::new();
    for (command, pass) in [
        ("check", "verified"),
        ("check --no-reduction --no-symmetry", "verified"),
        ("check --engine loom", "verified"),
        ("check --engine loom --preemptions 2", "no-violation"),
        ("run", "no-violation"),
        ("run --engine shuttle --runs 200", "no-violation"),
    ] {
        let ran = sandbox.vmrace(&format!("{command} race.toml fixed.toml --json")).exits(0);
        let keys = "scenario case expected verdict property";
        let lines: Vec<Value> = ran.lines().iter().map(|line| pick(line, keys)).collect();
        let race = json!(["race.toml", null, "no-freed-frame", "violation", "no-freed-frame"]);
        assert_eq!(lines, [race, json!(["fixed.toml", null, "pass", pass, null])], "{command}");
    }
}

#[test]
fn json_has_null_for_what_does_not_apply() {
    let sandbox = Sandbox::new();
    let present = |command: &str| {
        let line = sandbox.vmrace(&format!("{command} --json")).line();
        ["seed", "steps", "states"].map(|key| line.get(key).unwrap().is_u64())
    };
    assert_eq!(present("check race.toml"), [false, true, true]);
    assert_eq!(present("check fixed.toml"), [false, false, true]);
    assert_eq!(present("run race.toml"), [true, true, false]);
    assert_eq!(present("run fixed.toml"), [false, true, false]);
}

#[test]
fn a_surprise_either_way_exits_1() {
    let sandbox = Sandbox::new();
    let fix = "check race.toml --set reclamation=pr-16374";
    sandbox.vmrace(fix).exits(1).says("but no-freed-frame should fail");
    sandbox.vmrace(&format!("{fix} --expect pass")).exits(0).says("verified");
    sandbox.vmrace("check race.toml --expect pass").exits(1).says("but it should pass");
    sandbox.vmrace("check race.toml --expect deadlock").exits(1).says("but deadlock should fail");
}

#[test]
fn running_out_of_any_budget_is_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.write("large.toml", fixed().replace("count = 1", "count = 30"));
    for (command, reason) in [
        ("check large.toml --max-states 10", "states"),
        ("check large.toml --max-memory 1kB", "memory"),
        ("check large.toml --max-time 0s", "time"),
        ("run large.toml --max-time 0s", "time"),
        ("run large.toml --max-steps 3", "after 3 steps"),
        ("run large.toml --max-steps 3 --keep-going", "after 3 steps"),
        ("run large.toml --for 0s", "time"),
    ] {
        let line = sandbox.vmrace(&format!("{command} --json")).exits(3).line();
        assert_eq!(line["verdict"], "incomplete");
        assert!(line["reason"].as_str().unwrap().contains(reason), "{command}: {line}");
    }
}

#[test]
fn a_step_bound_that_was_asked_for_is_no_violation() {
    let sandbox = Sandbox::new();
    let endless = fixed().replace(r#""yield""#, r#"{ forever = ["yield"] }]  # "#);
    sandbox.write(
        "endless.toml",
        format!("steps = 50\nruns = 4\ncheck = [\"no-freed-frame\"]\n{endless}"),
    );
    let line = sandbox.vmrace("run endless.toml --json").exits(0).line();
    assert_eq!(pick(&line, "verdict runs steps"), json!(["no-violation", 4, 200]));
}

#[test]
fn bad_input_outranks_a_surprise_which_outranks_giving_up() {
    let sandbox = Sandbox::new();
    sandbox.write("large.toml", fixed().replace("count = 1", "count = 300"));
    let run =
        |files: &str| sandbox.vmrace(&format!("run {files} --expect pass --max-steps 100 --json"));
    run("large.toml fixed.toml").exits(3);
    run("large.toml race.toml").exits(1);
    assert_eq!(run("missing.toml large.toml race.toml").exits(2).lines().len(), 2);
}

#[test]
fn cases_merge_over_the_file() {
    let sandbox = Sandbox::new();
    let cases = r#"
        [[cases]]
        name = "before"
        [[cases]]
        name = "after"
        expect = "pass"
        protocols = { reclamation = "today" }
        [[cases]]
        name = "unwatched"
        expect = "pass"
        check = ["deadlock"]"#;
    sandbox.write("cases.toml", format!("{RACE}{cases}"));
    let ran = sandbox.vmrace("check cases.toml --json").exits(0);
    let verdicts: Value = ran.lines().iter().map(|line| pick(line, "case verdict")).collect();
    assert_eq!(
        verdicts,
        json!([["before", "violation"], ["after", "verified"], ["unwatched", "verified"]])
    );
    assert_eq!(sandbox.vmrace("check cases.toml --case After --json").line()["case"], "after");
}

#[test]
fn waiting_for_a_signal_that_nobody_sets_is_a_deadlock() {
    let sandbox = Sandbox::new();
    sandbox.write("stuck.toml", fixed().replace("gc global", "await never"));
    assert_eq!(sandbox.vmrace("check stuck.toml --json").exits(1).line()["property"], "deadlock");
}

#[test]
fn a_folder_skips_what_does_not_suit_and_a_named_file_is_attempted() {
    let sandbox = Sandbox::new();
    sandbox.write("all/large.toml", format!("engines = [\"run\"]\n{RACE}"));
    sandbox.vmrace("check all").exits(2).complains("no case here lists `check`");
    sandbox.write("all/small.toml", fixed());
    sandbox.vmrace("check all").exits(0).says("skip").says("1 case as expected, 1 skipped");
    sandbox.vmrace("check all/large.toml").exits(0).says("violation of no-freed-frame");
    // Nothing asks for loom, so it takes what does not say.
    assert_eq!(
        sandbox.vmrace("check all --engine loom --json").line()["scenario"],
        "all/small.toml"
    );
}

#[test]
fn a_file_as_people_save_and_type_it_gives_the_same_result() {
    let sandbox = Sandbox::new();
    let clean = sandbox.vmrace("run race.toml --json").exits(0).out;
    let typed = (RACE.replace("\"openj9\"", "\" OpenJ9\"").replace("\"virtual\"", "\"Virtual \""))
        .replace("gc global", " GC  Global")
        .replace("threads-only", "Threads-Only")
        .replace("no-freed-frame", "No-Freed-Frame ");
    let windows = format!("\u{feff}{}", RACE.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [typed.into_bytes(), windows.into_bytes(), utf_16] {
        sandbox.write("race.toml", bytes);
        assert_eq!(sandbox.vmrace("run race.toml --json").out, clean);
    }
}

#[test]
fn a_file_that_cannot_be_written_costs_no_verdict() {
    for option in
        ["--record race.toml/r.json", "--record-dir race.toml", "--save-scenario race.toml/s.toml"]
    {
        let sandbox = Sandbox::new();
        let ran = sandbox.vmrace(&format!("check race.toml --json --junit out.xml {option}"));
        assert_eq!(ran.exits(2).complains("cannot write").line()["verdict"], "violation");
        assert!(sandbox.read("out.xml").contains("violation of no-freed-frame"));
    }
}

#[test]
fn a_pass_with_nothing_to_check_is_refused() {
    let sandbox = Sandbox::new();
    // Only a workload with `forever` has this property.
    let idle = "this workload gives `exclusive-granted` nothing to check";
    let finite = "model = 'openj9-access'\nthreads = [{ kind = 'platform', run = ['exclusive'] }]";
    sandbox.write("none.toml", format!("check = ['exclusive-granted']\n{finite}"));
    sandbox.vmrace("check none.toml").exits(2).complains(idle).complains("none.toml:1:");
    sandbox.write("some.toml", format!("check = ['exclusive-granted', 'deadlock']\n{finite}"));
    sandbox.vmrace("check some.toml").exits(2).says("`exclusive-granted` has nothing to judge");
}

#[test]
fn an_endless_workload_without_steps_is_given_up_after_one_short_run() {
    let sandbox = Sandbox::new();
    let threads = "[{ kind = 'platform', run = [{ forever = ['call A.m', 'return'] }] }]";
    sandbox.write("endless.toml", format!("model = 'openj9'\nthreads = {threads}"));
    let ran = sandbox.vmrace("run endless.toml --jobs 1").exits(3);
    ran.says("incomplete after 1 run, 10,000 steps").says("give it `steps = N`");
}
