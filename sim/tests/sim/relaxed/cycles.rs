//! The litmus cycles of `cycles.tsv`, against herd7's verdicts for C11, ARMv8 and POWER.

use std::collections::BTreeMap;

use vmrace_sim::MemoryModel::{Pso, Relaxed, Sc, Tso};
use vmrace_sim::engine::Verdict;
use vmrace_sim::{Actor, Cell, MemoryModel, Model, ModelBuilder};

use crate::support::UNREDUCED;

struct Row {
    threads: &'static str,
    finals: &'static str,
    c11: bool,
    arm: bool,
    power: bool,
}

fn rows() -> impl Iterator<Item = Row> {
    let lines = include_str!("cycles.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.skip(1).map(|line| {
        let [threads, finals, c11, arm, power] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("not a row: {line}");
        };
        let [c11, arm, power] = [c11, arm, power].map(|verdict| verdict == "allow");
        Row { threads, finals: finals.trim_start_matches('-'), c11, arm, power }
    })
}

#[test]
fn relaxed_allows_what_c11_and_a_processor_allow_and_forbids_what_all_forbid() {
    // For each verdict of C11 and of the processors: how many are allowed, and of how many.
    let mut tally: BTreeMap<(bool, bool), (u32, u32)> = BTreeMap::new();
    for row in rows() {
        let (is_real, allowed) = (row.arm || row.power, allows(Relaxed, &row));
        if row.c11 == is_real {
            assert_eq!(allowed, is_real, "{} => {}", row.threads, row.finals);
        }
        if allowed && !is_real {
            println!("false alarm: {} => {}", row.threads, row.finals);
        }
        let (some, all) = tally.entry((row.c11, is_real)).or_default();
        (*some, *all) = (*some + u32::from(allowed), *all + 1);
    }
    assert_eq!(tally[&(true, true)], (367, 367));
    assert_eq!(tally[&(false, false)], (0, 92));
    assert_eq!(tally[&(true, false)], (17, 99), "false alarms");
    assert_eq!(tally[&(false, true)], (0, 20), "load buffering");
}

#[test]
fn the_table_in_the_docs_gives_these_verdicts() {
    let page = include_str!("../../../../docs/memory.md").replace("\\|", "¦");
    let table = page.lines().skip_while(|line| !line.starts_with("| Outcome |")).skip(2);
    let lines = Vec::from_iter(table.take_while(|line| !line.is_empty()));
    assert!(lines.len() > 5);
    for line in lines {
        let columns = Vec::from_iter(line.split('|').map(|it| it.trim_matches([' ', '`', '*'])));
        let row = rows().find(|row| row.threads == columns[2].replace('¦', "|")).expect(line);
        let [sc, tso, pso, relaxed] = [Sc, Tso, Pso, Relaxed].map(|memory| allows(memory, &row));
        let verdicts =
            [tso, pso, relaxed, row.arm, row.power].map(|it| if it { "yes" } else { "no" });
        assert_eq!((sc, &verdicts[..]), (false, &columns[3..8]), "{line}");
    }
}

fn allows(memory: MemoryModel, row: &Row) -> bool {
    let report = UNREDUCED(&model(memory, row));
    assert_eq!(report.verdict, Verdict::Verified, "{}", row.threads);
    report.findings.outcomes.contains("true")
}

fn model(memory: MemoryModel, row: &Row) -> Model {
    let mut model = ModelBuilder::with_memory(memory);
    let variables = Variables(["x", "y", "z", "a"].map(|name| model.cell(name, 0)));
    let has_strayed = model.ghost_cell("a load saw another value", false);
    for (index, thread) in row.threads.split('|').enumerate() {
        model.actor(format!("P{index}"), async move |me| {
            for instruction in thread.split(';') {
                if !variables.execute(me, instruction).await {
                    return has_strayed.store(me, true).await;
                }
            }
        });
    }
    let finals = row.finals;
    model.observe(move |view| {
        let mut finals = finals.split_whitespace().filter_map(|it| it.split_once('='));
        let holds = |(name, value)| view.get(variables.get(name)).to_string() == value;
        (!view.get(has_strayed) && finals.all(holds)).to_string()
    });
    model.build()
}

#[derive(Clone, Copy)]
struct Variables([Cell<u8>; 4]);

impl Variables {
    fn get(self, name: &str) -> Cell<u8> {
        self.0["xyza".find(name).unwrap()]
    }

    /// False for a load that sees another value than is asked.
    async fn execute(self, me: &mut Actor, instruction: &str) -> bool {
        match Vec::from_iter(instruction.split_whitespace())[..] {
            ["fence"] => me.fence().await,
            ["load_fence"] => me.load_fence().await,
            ["store_fence"] => me.store_fence().await,
            [access, name, value] => match (access, self.get(name), value.parse().unwrap()) {
                ("load", cell, value) => return cell.load(me).await == value,
                ("load_acquire", cell, value) => return cell.load_acquire(me).await == value,
                ("store", cell, value) => cell.store(me, value).await,
                ("store_release", cell, value) => cell.store_release(me, value).await,
                _ => panic!("no such access: {instruction}"),
            },
            _ => panic!("no such instruction: {instruction}"),
        }
        true
    }
}
