//! Every name that release 0.1.0 showed its users. Add to these files, but change nothing in them
//! without an upgrade step in the changelog.

mod api;
mod sweeper;

use crate::corpus::corpus;
use crate::sandbox::Sandbox;
use std::collections::BTreeSet;
use vmrace::models::catalog;
use vmrace::sim::engine::{Sampling, Seed, Simulator, StepBound};

/// The rows of `names.txt` that `is_wanted` accepts, with one entry for each name.
fn released(is_wanted: fn(&str) -> bool) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("names.txt").lines().map(|row| row.split_once(": ").unwrap());
    rows.filter(move |(head, _)| is_wanted(head))
        .flat_map(|(head, names)| names.split(", ").map(move |name| (head, name)))
}

#[test]
fn every_name_that_a_scenario_could_use_is_still_known() {
    let mut known = BTreeSet::new();
    let mut add = |model: &str, kind: &str, name: &str| {
        known.insert((format!("{model} {kind}"), name.to_owned()));
    };
    for runtime in catalog().runtimes() {
        let model = runtime.name();
        for protocol in runtime.protocols() {
            let key = format!("key {}", protocol.key);
            protocol.revisions.iter().for_each(|revision| add(model, &key, revision.name));
        }
        runtime.operations().iter().for_each(|it| add(model, "operations", it.syntax));
        runtime.all_properties().iter().for_each(|it| add(model, "properties", it.name));
    }
    for (_, case, model) in corpus() {
        model.witnesses().iter().for_each(|name| add(&case.model, "witnesses", name));
        let one_step = Sampling { bound: StepBound::Budget(1), ..Sampling::default() };
        let mut simulator = Simulator::new(&model, &one_step);
        simulator.run(Seed(0));
        let counters = simulator.take_findings().counters;
        counters.keys().for_each(|name| add(&case.model, "counters", name));
    }
    let lost: Vec<_> = released(|head| !head.starts_with("command "))
        .filter(|&(head, name)| !known.contains(&(head.to_owned(), name.to_owned())))
        .collect();
    assert_eq!(lost, []);
}

#[test]
fn every_command_still_has_its_options() {
    let (sandbox, mut asked) = (Sandbox::new(), None);
    for (head, option) in released(|head| head.starts_with("command ")) {
        let help = match asked.take() {
            Some((command, help)) if command == head => help,
            _ => sandbox.vmrace(&format!("{} --help", &head["command ".len()..])).exits(0),
        };
        asked = Some((head, help.says(option)));
    }
}

#[test]
fn a_runtime_that_is_written_out_in_full_still_works() {
    let catalog = catalog().with(sweeper::Sweeper);
    vmrace::assert_scenarios(&catalog, "examples/tutorial/scenarios/retire.toml");
}
