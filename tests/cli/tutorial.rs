//! `docs/tutorial.md` against `examples/tutorial/`, whose own tests run here too.

#[path = "../../examples/tutorial/main.rs"]
#[expect(dead_code, reason = "`main` is the example's")]
pub mod example;
mod modules_page;

use crate::stories::words;
use std::fs;
use vmrace::scenario::{Engine, Overrides, ScenarioFile};
use vmrace::search::Search;
use vmrace::story::tell;

const PAGE: &str = include_str!("../../docs/tutorial.md");
const FOLDER: &str = "examples/tutorial/";

fn blocks(language: &str) -> Vec<&'static str> {
    let fenced = PAGE.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn story(file: &str) -> String {
    let catalog = example::catalog();
    let file = ScenarioFile::read(format!("{FOLDER}scenarios/{file}")).unwrap();
    let case = file.cases(&catalog, &Overrides::default()).unwrap().remove(0);
    let outcome = Search::new(Engine::Check).outcome(&case, &case.build(&catalog).unwrap());
    tell(&outcome.failures[0].recording.trace)
}

#[test]
fn all_the_code_on_the_page_is_the_examples() {
    let files = walkdir::WalkDir::new(FOLDER).into_iter().map(Result::unwrap);
    let texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
    // The reader's crate is at the root, is no module of a test, and has yet to expect its bug.
    let lines = |text: String| {
        let text = text.replace(FOLDER, "").replace("pub(crate) ", "");
        let kept = text.lines().filter(|line| !line.starts_with("#[should_panic"));
        kept.map(|line| format!("{line}\n")).collect::<String>()
    };
    let example: String = texts.map(lines).collect();
    let blocks = [blocks("rust"), blocks("toml")].concat();
    assert_eq!(blocks.len(), 15);
    for block in blocks {
        assert!(example.contains(block), "the example lacks:\n{block}");
    }
}

#[test]
fn the_page_names_what_each_change_to_openj9_breaks() {
    let shown: Vec<_> = blocks("text").into_iter().map(|block| words(block).remove(0)).collect();
    for file in ["skip-mounted.toml", "profiler.toml", "barrier-first.toml"] {
        // The OpenJ9 model is free to reword its steps.
        let told = words(&story(file)).remove(0);
        assert!(shown.contains(&told), "{told:?}");
    }
}
