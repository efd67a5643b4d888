//! Long random workloads, for holding a model to a real JVM.

use super::draft::{Draft, Thread};
use super::generator::{Generator, drop_refused, words};
use super::vocabulary::Vocabulary;
use vmrace_models::runtime::{InputError, Revisions, Runtime};
use vmrace_models::workload::{ThreadKind, Usage};
use vmrace_sim::engine::Dice;
use vmrace_sim::{Model, ModelBuilder};

/// The most threads of each kind. There is at least one.
const THREADS: [(ThreadKind, usize); 3] =
    [(ThreadKind::Virtual, 3), (ThreadKind::Carrier, 2), (ThreadKind::Platform, 2)];

pub struct RandomWorkloads<'a> {
    runtime: &'a dyn Runtime,
    vocabulary: Vocabulary,
    /// Each as often as its weight says.
    forms: Vec<usize>,
}

impl<'a> RandomWorkloads<'a> {
    /// Operations are drawn in proportion to their `weight`, which may be 0.
    pub fn new(runtime: &'a dyn Runtime, weight: impl Fn(&Usage) -> usize) -> Self {
        let vocabulary = Vocabulary::of(runtime, |usage| weight(usage) > 0);
        // A carrier serves last, and so keeps its own frames beneath the threads that it carries.
        let drawn = (0..vocabulary.forms.len()).filter(|&form| Some(form) != vocabulary.serve);
        let forms = drawn.flat_map(|form| vec![form; weight(&vocabulary.forms[form].usage)]);
        Self { runtime, forms: forms.collect(), vocabulary }
    }

    /// Every name that may stand for the operand `place`, such as `<method>`.
    pub fn names(&self, place: &str) -> Vec<String> {
        let slots = self.vocabulary.forms.iter().flat_map(|it| it.places().zip(&it.slots));
        let slot = slots.filter(|(it, _)| *it == place).map(|(_, slot)| slot).take(1);
        slot.flat_map(words).map(|word| self.vocabulary.name(word)).collect()
    }

    /// The model of a workload of about so many `operations`, less those that it refuses.
    pub fn model(
        &self,
        operations: usize,
        revisions: &Revisions,
        dice: &mut Dice,
    ) -> Result<Model, InputError> {
        let mut draft = Draft::default();
        for (kind, most) in THREADS {
            draft.threads.extend((0..=dice.below(most)).map(|_| Thread::new(kind)));
        }
        Generator { vocabulary: &self.vocabulary, dice }.fill(&mut draft, &self.forms, operations);
        loop {
            let mut model = ModelBuilder::new();
            match self.runtime.build(&self.vocabulary.write(&draft), revisions, &mut model) {
                Ok(()) => return Ok(model.build()),
                Err(error) if drop_refused(&mut draft, &error) => {}
                Err(error) => return Err(error),
            }
        }
    }
}
