//! Bad input exits 2, and names the file, the line and the cause.

use crate::sandbox::{RACE, Sandbox};

/// Edits of [`RACE`]: what is replaced, by what, the line that is blamed, and the message.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, usize, &[&str])] = &[
    ("seed = 7", "sead = 7", 3, &["unknown key `sead`", "did you mean `seed`?"]),
    ("seed = 7", "seed = -7", 3, &["expected a whole number"]),
    ("seed = 7", "seed = ", 3, &["error"]),
    ("seed = 7", "runs = 0", 3, &["without running anything"]),
    ("seed = 7", "check = []", 3, &["`check` names no property"]),
    ("seed = 7", "check = ['dedlock']", 3, &["did you mean `deadlock`?"]),
    ("seed = 7", "check = ['deadlock']", 3, &["`check` leaves it out"]),
    ("seed = 7", "engines = []", 3, &["`engines` names none"]),
    ("seed = 7", "memory = 'arm'", 3, &["unknown memory model `arm`", "`sc`, `tso`, `pso`"]),
    ("expect = \"no-freed-frame\"", "reach = ['no such thing']", 4, &["unknown witness"]),
    ("no-freed-frame", "no-free-frame", 4, &["did you mean `no-freed-frame`?"]),
    ("openj9", "openj8", 2, &["unknown model `openj8`", "did you mean `openj9`?"]),
    ("model = \"openj9\"", "", 1, &["the key `model` is missing"]),
    ("reclamation", "reclaimation", 7, &["unknown protocol", "did you mean `reclamation`?"]),
    ("threads-only", "thread-only", 7, &["did you mean `threads-only`?"]),
    ("\"virtual\"", "\"virtal\"", 10, &["did you mean `virtual`?"]),
    ("count = 1", "cuont = 1", 11, &["did you mean `count`?"]),
    ("count = 1", "expect = 'pass'", 11, &["move this one to the top of the file"]),
    ("seed = 7", "seed =\u{a0}7", 3, &["this is U+00A0"]),
    ("seed = 7\nexpect = \"no-freed-frame\"", "[cases]", 3, &["in double brackets"]),
    ("count = 1", "count = 0", 11, &["a group has no threads"]),
    ("count = 1", "count = 9000000000", 11, &["past the limit of 200000 threads"]),
    ("\"yield\"", "\"yeild\"", 12, &["unknown operation `yeild`", "did you mean `yield`?"]),
    ("\"call A.m\", ", "", 12, &["`return` without a frame"]),
    ("call A.m", "call m", 12, &["`m` is not a method"]),
    ("call A.m", "call A.m; yield", 12, &["write `call <method>`"]),
    ("\"yield\"", "\"invoke h\"", 12, &["unknown handle `h`"]),
    ("\"yield\"", "'resolve A.m as h', 'drop h', 'invoke h'", 12, &["`h` is not held here"]),
    ("\"yield\"", "7", 12, &["expected an operation in quotes"]),
    ("\"yield\"", "{ repeat = 2 }", 12, &["a table in a script is one of"]),
    ("\"yield\"", "{ repaet = 2, run = [] }", 12, &["did you mean `repeat`?"]),
    ("\"yield\"", "{ repeat = 2000000, run = ['yield'] }", 12, &["limit of 1000000 statements"]),
    ("\"yield\"", "{ repeat = 64, run = ['call A.m'] }", 12, &["limit of 64 frames"]),
    ("\"yield\"", "{ any = [] }", 12, &["`any` has no alternatives"]),
    ("\"yield\"", "{ forever = ['yield'] }", 12, &["this never runs"]),
    ("gc global", "yield", 16, &["a platform thread cannot `yield`"]),
    ("gc global", "gc full", 16, &["`gc scavenge` or `gc global`"]),
    ("\"platform\"", "\"carrier\"", 16, &["no carrier runs the virtual threads"]),
    ("run = [\"recompile A.m\", \"gc global\"]", "", 14, &["a platform thread needs a script"]),
    ("global\"]", "global\"]\n[[cases]]\nname = 'a'\n[[cases]]\nname = 'a'", 20, &["a name of its own"]),
];

#[test]
fn each_mistake_in_a_scenario_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    for &(old, new, line, messages) in MISTAKES {
        assert!(RACE.contains(old), "{old}");
        sandbox.write("bad.toml", RACE.replacen(old, new, 1));
        let ran = sandbox.vmrace("check bad.toml").exits(2).complains(&format!("bad.toml:{line}:"));
        assert_eq!(ran.out, "");
        messages.iter().fold(ran, |ran, message| ran.complains(message));
    }
}

#[test]
fn each_mistake_on_the_command_line_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "");
    sandbox.write("huge.toml", "#".repeat(2 << 20));
    for (command, message) in [
        ("check missing.toml", "cannot read the scenario"),
        ("check empty", "the folder has no scenario"),
        ("check huge.toml", "past the limit of 1 MB"),
        ("check shipped:nothing", "no shipped scenario"),
        ("check race.toml --set reclamation", "write PROTOCOL=REVISION"),
        ("check race.toml --set reclamation=pr-16375", "did you mean `pr-16374`?"),
        ("check race.toml --expect passes", "did you mean `pass`?"),
        ("check race.toml --case after", "unknown case `after`"),
        ("check race.toml --preemptions 2", "--preemptions is for loom"),
        ("check race.toml --engine shuttle", "possible values: checker, loom"),
        ("check race.toml --jobs 0", "--jobs"),
        ("check race.toml fixed.toml --record r.json", "--record is for one scenario"),
        ("check race.toml --record race.toml", "--record would replace a file"),
        ("check race.toml --record race.toml/r.json", "cannot write race.toml/r.json"),
        ("check race.toml --junit race.toml", "a JUnit report is called NAME.xml"),
        ("run race.toml --max-states 9", "unexpected argument '--max-states'"),
        ("run race.toml --runs 0", "--runs"),
        ("run race.toml --shard 0/4", "with I from 1 to N"),
        ("replay race.toml", "this is not a recording"),
        ("mutate race.toml", "no case that should pass"),
        ("corpus race.toml", "no scenario here has a [bug] table"),
        ("list openj8", "did you mean `openj9`?"),
    ] {
        sandbox.vmrace(command).exits(2).complains(message);
    }
}

#[test]
fn mistakes_come_in_the_order_of_the_paths() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.toml", RACE.replace("gc global", "gc full"));
    let err = sandbox.vmrace("check bad.toml missing.toml").exits(2).err;
    assert!(err.find("bad.toml").unwrap() < err.find("missing.toml").unwrap(), "{err}");
}

#[test]
fn only_the_chosen_cases_need_to_build() {
    let sandbox = Sandbox::new();
    let scenario = r#"model = "openj9"
        threads = [{ kind = "platform", run = ["fill heap", "gc scavenge"] }]
        cases = [{ name = "gencon" }, { name = "other", protocols = { collector = "metronome" } }]"#;
    sandbox.write("backout.toml", scenario);
    let command = "run backout.toml --runs 1 --json";
    sandbox.vmrace(command).exits(2).complains("backout is not modelled");
    assert_eq!(sandbox.vmrace(&format!("{command} --case gencon")).line()["case"], "gencon");
}
