//! The commands and outputs around a search.

use crate::sandbox::{RACE, Ran, Sandbox, fixed};
use quick_junit::Report;
use std::fs;

#[test]
fn list_shows_all_that_the_reader_accepts() {
    let listed = Sandbox::new().vmrace("list").exits(0).out;
    for runtime in vmrace::models::catalog().runtimes() {
        let revisions = runtime.protocols().into_iter().flat_map(|protocol| protocol.revisions);
        let names = (revisions.map(|revision| revision.name))
            .chain(runtime.operations().into_iter().map(|usage| usage.syntax))
            .chain(runtime.all_properties().into_iter().map(|property| property.name));
        for name in names {
            assert!(listed.contains(&format!("\n  {name} ")), "{name}");
        }
    }
}

#[test]
fn shipped_scenarios_run_and_are_written_out_away_from_the_checkout() {
    let sandbox = Sandbox::new();
    let listed = sandbox.vmrace("shipped").exits(0).out;
    sandbox
        .vmrace("check shipped:15939")
        .exits(0)
        .says("violation of no-freed-frame")
        .says("verified");
    sandbox.vmrace("shipped --write copy").exits(0);
    let names: Vec<&str> =
        listed.lines().map(|line| &line.split(' ').next().unwrap()[8..]).collect();
    for name in &names {
        let original = format!("{}/scenarios/{name}", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(sandbox.read(&format!("copy/{name}")), fs::read_to_string(original).unwrap());
    }
    let edited = format!("copy/{}", names[0]);
    sandbox.write(&edited, "# mine");
    sandbox.vmrace("shipped --write copy").exits(2).complains("nothing was written");
    assert_eq!(sandbox.read(&edited), "# mine");
}

#[test]
fn junit_has_every_kind_of_result_and_keeps_markup_as_text() {
    let sandbox = Sandbox::new();
    let markup = "</testcase><b a='1'>&amp; ]]> <!--";
    let titled = RACE.replace("A parked virtual thread returns into reclaimed code", markup);
    sandbox
        .write("all/a.toml", titled.replace("no-freed-frame", "pass").replace("A.m", "A.<init>"));
    sandbox.write("all/b.toml", fixed());
    sandbox.write("all/c.toml", format!("engines = ['run']\n{RACE}"));
    sandbox.write("all/d.toml", format!("\"{markup}\" = 1"));
    sandbox.vmrace("check all --junit out.xml").exits(2);
    let xml = sandbox.read("out.xml");
    assert!(!xml.contains("<b ") && !xml.contains("<init>"), "{xml}");
    let report = Report::deserialize_from_str(&xml).unwrap();
    assert_eq!((report.tests, report.failures, report.errors), (4, 1, 1));
    let suite = report.test_suites.iter().find(|it| it.name.as_str() == "all/a.toml").unwrap();
    assert_eq!(suite.test_cases[0].name.as_str(), markup);
}

#[test]
fn a_title_cannot_steer_the_terminal_or_forge_a_line() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.toml", fixed().replace("A parked", r"\u001b[2J\n  ok  forged"));
    let ran = Ran::of(sandbox.command("check odd.toml").env("CLICOLOR_FORCE", "1"));
    ran.exits(0).says(r"\u{1b}[2J\n  ok  forged");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let sandbox = Sandbox::new();
    let is_coloured = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        Ran::of(sandbox.command("check race.toml").envs(variables)).out.contains('\u{1b}')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let sandbox = Sandbox::new();
    sandbox.vmrace("check race.toml --record r.json");
    for command in ["check race.toml", "run . --json", "replay r.json", "list", "completions zsh"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Ran::of(sandbox.command(command).stdout(writer)).exits(141).err, "");
    }
}

#[test]
fn help_has_examples_and_completions_have_options() {
    let sandbox = Sandbox::new();
    for command in ["", "check", "run", "replay", "mutate"] {
        sandbox.vmrace(&format!("{command} --help")).exits(0).says("Examples:");
    }
    sandbox.vmrace("completions bash").exits(0).says("--no-reduction");
}

#[test]
fn coverage_names_what_a_workload_leaves_out() {
    let sandbox = Sandbox::new();
    sandbox.write("idle.toml", fixed().replace(", \"gc global\"", ""));
    let lines = sandbox.vmrace("check idle.toml fixed.toml --coverage --json").exits(0).lines();
    let [idle, collecting] = [0, 1].map(|case| lines[case]["unreached_steps"].as_array().unwrap());
    assert!(collecting.iter().all(|step| idle.contains(step)));
    assert!(idle.len() > collecting.len());
}

#[test]
fn mutate_finds_a_step_that_keeps_frames_from_being_freed() {
    let mutants = Sandbox::new().vmrace("mutate fixed.toml --json --jobs 1").lines();
    assert!(mutants.iter().any(|mutant| mutant["property"] == "no-freed-frame"), "{mutants:?}");
}

#[test]
fn mutate_tells_which_processors_need_a_barrier() {
    let sandbox = Sandbox::new();
    let needs = |arguments: &str, kind: &str| {
        let mutants = sandbox.vmrace(&format!("mutate {arguments} --json --jobs 1")).lines();
        let of_kind = mutants.into_iter().filter(|mutant| mutant["kind"] == kind);
        Vec::from_iter(
            of_kind.map(|it| format!("{} {} {}", it["cells"], it["steps"], it["needed_on"])),
        )
    };
    let field = "shipped:8327647 --case after";
    assert_eq!(needs(field, "acquire"), [r#"["_get_code"] ["loads"] "arm-and-power""#]);
    assert_eq!(
        needs(&format!("{field} --memory tso"), "acquire"),
        [r#"["_get_code"] ["loads"] null"#]
    );
    let fences = needs("shipped:8325937 --case after", "fence");
    for processors in ["all", "arm-and-power"] {
        let line = format!(r#"[] ["runs a full fence"] "{processors}""#);
        assert!(fences.contains(&line), "{fences:?}");
    }
    sandbox
        .vmrace(&format!("mutate {field}"))
        .says("without the release on bytecode in \"stores to\"");
}

#[test]
fn a_story_names_the_stale_load_the_missed_store_and_the_barrier() {
    Sandbox::new()
        .vmrace("check shipped:8327647 --case before --expect pass")
        .says("the load is stale: it misses thread-")
        .says("'s store _field_offset = 12")
        .says("'s load of bytecode lacks an acquire, or a load fence after it");
}

#[test]
fn the_corpus_table_agrees_with_check_and_run() {
    let sandbox = Sandbox::new();
    let cases = "[bug]\nid = 'J9 | <1>'\n[[cases]]\nname = 'before'\n\
                 [[cases]]\nname = 'after'\nexpect = 'pass'\nprotocols.reclamation = 'pr-16374'";
    sandbox.write("bug.toml", format!("{RACE}{cases}"));
    let line = |command: &str| sandbox.vmrace(&format!("{command} bug.toml --json")).line();
    let hits = |strategy: &str| {
        let line = line(&format!(
            "run --case before --keep-going --seed 0 --runs 99 --strategy {strategy}"
        ));
        line["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["count"].as_u64().unwrap())
            .sum::<u64>()
    };
    let steps = &line("check --case before --no-reduction")["steps"];
    let states = indicatif::HumanCount(line("check --case after")["states"].as_u64().unwrap());
    let (random, pct) = (hits("random"), hits("pct"));
    sandbox.vmrace("corpus bug.toml --runs 99").exits(0).says(&format!(
        r"| J9 \| \<1\> | before | `no-freed-frame` | {steps} | {states} | {random} | {pct} |"
    ));
}

#[test]
fn the_corpus_table_says_when_a_fix_is_verified_only_with_a_proposal() {
    let ran = Sandbox::new().vmrace("corpus shipped:16614 --runs 1").exits(0);
    ran.says(" with `marker_validator=proposed-could-be-forwarded`, `scan_claim=proposed-retry` |");
}
