//! Random workloads that a model accepts, whatever operations it has.

use vmrace_models::runtime::{Revisions, Runtime};
use vmrace_models::workload::{Statement, ThreadGroup, ThreadKind, Usage};
use vmrace_sim::ModelBuilder;
use vmrace_sim::engine::Dice;

/// The words for an operand that has no names of its own, such as a handle.
const SPARE_NAMES: &[&str] = &["g", "h"];
/// Scripts are mostly these, so that the other operations meet frames and parked threads.
const FREQUENT: [&str; 4] = ["call <method>", "yield", "gc global", "return"];

pub struct Generator<'a> {
    pub runtime: &'a dyn Runtime,
    /// The operations to draw from.
    pub vocabulary: &'a [Usage],
    /// The words for each kind of operand, such as `<method>`.
    pub names: &'a [(&'a str, &'a [&'a str])],
}

impl Generator<'_> {
    /// Up to three virtual threads, two carriers and two platform threads, with about `operations`
    /// among them. The model is the judge of each: one that it refuses is left out.
    pub fn workload(&self, operations: usize, dice: &mut Dice) -> Vec<ThreadGroup> {
        let kinds = [(ThreadKind::Virtual, 3), (ThreadKind::Carrier, 2), (ThreadKind::Platform, 2)];
        let mut scripts: Vec<(ThreadKind, Vec<Statement>)> = Vec::new();
        for (kind, most) in kinds {
            scripts.extend((0..=dice.below(most)).map(|_| (kind, Vec::new())));
        }
        let frequent = self.vocabulary.iter().filter(|it| FREQUENT.contains(&it.syntax));
        let mut usages: Vec<_> = frequent.flat_map(|it| [it, it]).chain(self.vocabulary).collect();
        usages.retain(|usage| usage.syntax != "serve");
        let mut left = operations;
        for _ in 0..4 * operations {
            let (thread, usage) = (dice.below(scripts.len()), usages[dice.below(usages.len())]);
            if left == 0 || !usage.kinds.contains(&scripts[thread].0) {
                continue;
            }
            scripts[thread].1.push(self.statement(usage, dice));
            if self.accepts(group(&scripts[thread])) {
                left -= 1;
            } else {
                scripts[thread].1.pop();
            }
        }
        scripts.iter().map(group).collect()
    }

    fn statement(&self, usage: &Usage, dice: &mut Dice) -> Statement {
        let fill = |word: &'static str| match self.names.iter().find(|(slot, _)| *slot == word) {
            Some((_, names)) => names[dice.below(names.len())],
            None if word.starts_with('<') => SPARE_NAMES[dice.below(SPARE_NAMES.len())],
            None => word,
        };
        Statement::Operation(usage.syntax.split(' ').map(fill).collect::<Vec<_>>().join(" "))
    }

    fn accepts(&self, group: ThreadGroup) -> bool {
        self.runtime.build(&[group], &Revisions::today(), &mut ModelBuilder::new()).is_ok()
    }
}

/// A carrier keeps what its script has left on its stack beneath the threads that it serves.
fn group((kind, script): &(ThreadKind, Vec<Statement>)) -> ThreadGroup {
    let serve = (*kind == ThreadKind::Carrier).then(|| "serve".into());
    ThreadGroup::new(*kind, script.iter().cloned().chain(serve))
}
