//! The page as a file. `tests/browser/` tests it in browsers.

use crate::sandbox::{RACE, Sandbox};
use vmrace::recording::Recording;
use vmrace::timeline::{Sources, page};

fn recorded(scenario: &str) -> (Sandbox, Recording) {
    let sandbox = Sandbox::new();
    sandbox.write("race.toml", scenario);
    sandbox.vmrace("check race.toml --record r.json").exits(0);
    let recording = Recording::read(sandbox.path("r.json")).unwrap();
    (sandbox, recording)
}

#[test]
fn replay_writes_a_page_that_refers_to_nothing_else() {
    let (sandbox, _) = recorded(RACE);
    sandbox.vmrace("replay r.json --html out/page.html").exits(0).says("reproduced");
    let page = sandbox.read("out/page.html");
    assert!(page.contains("<h1>A parked virtual thread returns into reclaimed code</h1>"));
    for reference in ["://", " src=", " href=", "url(", "@import"] {
        assert!(!page.contains(reference), "{reference}");
    }
}

#[test]
fn markup_in_a_recording_is_escaped() {
    let markup = "</script><img src=x onerror=alert(1)><!--{{ 7 * 7 }}";
    let (_, mut recording) = recorded(RACE);
    recording.scenario.title = Some(markup.to_owned());
    recording.case = Some(markup.to_owned());
    recording.trace.actors[0] = markup.to_owned();
    recording.trace.steps[0].text = markup.to_owned();
    let page = page(&recording, Sources::Named).unwrap();
    let counts = ["</script>", "<img", "<!--"].map(|it| page.matches(it).count());
    assert_eq!(counts, [2, 0, 0]);
}

#[test]
fn a_page_quotes_the_models_files_and_none_that_a_recording_names() {
    let (sandbox, mut recording) = recorded(RACE);
    sandbox.write(&recording.trace.steps[0].source.file, "// the model\n".repeat(1_000));
    sandbox.write("notes.txt", "private\n".repeat(1_000));
    recording.trace.steps[0].source.file = "notes.txt".to_owned();
    sandbox.write("moved.json", recording.to_json());
    recording.trace.steps[0].text = "does something else".to_owned();
    sandbox.write("changed.json", recording.to_json());
    for (name, status, is_quoted) in [("moved", 0, true), ("changed", 1, false)] {
        sandbox.vmrace(&format!("replay {name}.json --html page.html")).exits(status);
        let page = sandbox.read("page.html");
        assert_eq!((page.contains("// the model"), page.contains("private")), (is_quoted, false));
    }
}

#[test]
fn a_page_does_not_replace_its_recording() {
    let (sandbox, recording) = recorded(RACE);
    sandbox.vmrace("replay r.json --html r.json").exits(2).complains("NAME.html");
    assert_eq!(sandbox.read("r.json"), recording.to_json());
}

#[test]
fn a_recording_too_long_for_a_browser_is_refused() {
    let (_, mut recording) = recorded(RACE);
    let mut step = recording.trace.steps[0].clone();
    (step.notes, step.reads, step.writes) = Default::default();
    recording.trace.steps = vec![step; 200_001];
    let error = page(&recording, Sources::Named).unwrap_err();
    assert_eq!(error.message(), "a page holds 200,000 steps, and the recording has 200,001 steps");
}
