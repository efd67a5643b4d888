//! The next workload to try: a change to one that reached something rare, or a new one of the same
//! ingredients.

use super::corpus::Corpus;
use super::draft::{Draft, Op, Thread, Word};
use super::generator::Generator;
use super::ground::{Dial, Ground};

const THREADS_MAX: usize = 5;
const OPERATIONS_MAX: usize = 24;

pub struct Breeder<'a> {
    pub generator: Generator<'a>,
    pub ground: &'a Ground<'a>,
    pub corpus: &'a mut Corpus,
}

impl Breeder<'_> {
    pub fn next(&mut self) -> Draft {
        loop {
            let mut draft = match self.below(10) {
                _ if self.corpus.is_empty() => self.fresh(),
                0 => self.fresh(),
                1 | 2 => self.remixed(),
                _ => self.mutant(),
            };
            // The corpus keeps a setting only where it changes the steps, and it may change less.
            if self.generator.one_in(3) {
                (0..=self.below(self.ground.dials.len())).for_each(|_| self.turn_dial(&mut draft));
            }
            self.generator.mend(&mut draft);
            let fits = (1..=THREADS_MAX).contains(&draft.threads.len());
            if fits && draft.operations() <= OPERATIONS_MAX {
                return draft.renamed();
            }
        }
    }

    /// A workload of the corpus for the checker. Only that can judge a `forever`.
    pub fn next_to_check(&mut self) -> Draft {
        let change = self.below(6);
        let picks = if change < 3 { 3 } else { 1 };
        let small = (0..picks).filter_map(|_| self.corpus.pick_small(self.generator.dice).cloned());
        let mut draft = small.min_by_key(Draft::size).unwrap_or_else(|| self.fresh());
        match change {
            0 | 1 => draft.threads.iter_mut().for_each(|thread| thread.is_endless = true),
            2 => self.thread(&mut draft).is_endless = true,
            3 => self.turn_dial(&mut draft),
            _ => {}
        }
        self.generator.mend(&mut draft);
        draft
    }

    fn below(&mut self, bound: usize) -> usize {
        self.generator.dice.below(bound)
    }

    fn donor(&mut self) -> Draft {
        self.corpus.pick(self.generator.dice).cloned().unwrap_or_else(|| self.fresh())
    }

    /// A few operations, each used often, meet each other far more than all of them would.
    fn fresh(&mut self) -> Draft {
        let forms = Vec::from_iter((0..2 + self.below(6)).map(|_| self.generator.any_form()));
        let mut draft = self.ground.blank();
        (0..self.below(4)).for_each(|_| self.turn_dial(&mut draft));
        self.filled(draft, &forms)
    }

    fn remixed(&mut self) -> Draft {
        let (one, other) = (self.donor(), self.donor());
        let mut forms = Vec::from_iter(one.ops().chain(other.ops()).map(|op| op.form));
        forms.extend((0..=self.below(2)).map(|_| self.generator.any_form()));
        self.filled(Draft { threads: Vec::new(), ..one }, &forms)
    }

    fn filled(&mut self, mut draft: Draft, forms: &[usize]) -> Draft {
        for _ in 0..[1, 2, 2, 2, 3, 3][self.below(6)] {
            draft.threads.push(Thread::new(self.generator.any_kind()));
        }
        let count = 2 + self.below(14);
        self.generator.fill(&mut draft, forms, count);
        draft
    }

    fn mutant(&mut self) -> Draft {
        let mut draft = self.donor();
        for _ in 0..[1, 1, 2, 2, 3, 4, 6][self.below(7)] {
            self.change(&mut draft);
        }
        draft
    }

    fn change(&mut self, draft: &mut Draft) {
        match self.below(30) {
            0..5 => self.add_op(draft),
            5..10 => {
                let mut donor = self.donor();
                let ops = self.stretch(&mut donor);
                self.generator.insert(draft, &ops);
            }
            10..13 => {
                let ops = self.stretch(draft);
                self.generator.insert(draft, &ops);
            }
            13..15 => self.repeat_script(draft),
            15..17 => self.add_thread(draft),
            17..21 => _ = self.take_op(draft),
            21..23 => {
                let ops = Vec::from_iter(self.take_op(draft));
                self.generator.insert(draft, &ops);
            }
            23 => {
                let ops = Vec::from_iter(self.take_op(draft));
                draft.threads.push(Thread { ops, ..Thread::new(self.generator.any_kind()) });
            }
            24..26 => self.change_operands(draft),
            26 => self.thread(draft).kind = self.generator.any_kind(),
            27 if draft.threads.len() > 1 => draft.remove_thread(self.below(draft.threads.len())),
            28 if self.generator.one_in(4) => self.thread(draft).is_endless ^= true,
            _ => self.shift_op(draft),
        }
    }

    fn thread<'d>(&mut self, draft: &'d mut Draft) -> &'d mut Thread {
        let index = self.below(draft.threads.len());
        &mut draft.threads[index]
    }

    fn stretch(&mut self, draft: &mut Draft) -> Vec<Op> {
        let ops = &self.thread(draft).ops;
        let (first, most) = (self.below(ops.len()), [1, 1, 2, 3, 8][self.below(5)]);
        ops[first..].iter().take(most).cloned().collect()
    }

    fn take_op(&mut self, draft: &mut Draft) -> Option<Op> {
        let ops = &mut self.thread(draft).ops;
        (!ops.is_empty()).then(|| ops.remove(self.below(ops.len())))
    }

    fn add_op(&mut self, draft: &mut Draft) {
        let form = self.generator.any_form();
        self.generator.insert_form(draft, form);
    }

    /// Moves an operation within its script.
    fn shift_op(&mut self, draft: &mut Draft) {
        let ops = &mut self.thread(draft).ops;
        if !ops.is_empty() {
            let op = ops.remove(self.below(ops.len()));
            ops.insert(self.below(ops.len() + 1), op);
        }
    }

    fn repeat_script(&mut self, draft: &mut Draft) {
        let thread = self.thread(draft);
        thread.ops.extend(self.again(thread).ops);
    }

    fn add_thread(&mut self, draft: &mut Draft) {
        let is_own = self.generator.one_in(2);
        let mut donor = if is_own { draft.clone() } else { self.donor() };
        let thread = self.thread(&mut donor);
        draft.threads.push(if is_own { self.again(thread) } else { thread.clone() });
    }

    /// What is done a second time meets what the first left behind, in the same classes or others.
    fn again(&mut self, thread: &Thread) -> Thread {
        let (mut again, swap) = (thread.clone(), u8::from(self.generator.one_in(2)));
        for word in again.ops.iter_mut().flat_map(|op| &mut op.words) {
            if let Word::Class(class) | Word::Method { class, .. } = word {
                *class ^= swap;
            }
        }
        again
    }

    fn change_operands(&mut self, draft: &mut Draft) {
        let ops = self.thread(draft).ops.iter_mut().filter(|op| !op.words.is_empty());
        if let Some(op) = self.generator.pick(ops) {
            *op = self.generator.op(op.form);
        }
    }

    /// A setting with more values is turned more often.
    fn turn_dial(&mut self, draft: &mut Draft) {
        let values =
            |(index, dial): (usize, &Dial)| (0..dial.values.len()).map(move |it| (index, it));
        let all = self.ground.dials.iter().enumerate().flat_map(values);
        if let Some((dial, value)) = self.generator.pick(all) {
            draft.settings[dial] = value as u8;
        }
    }
}
