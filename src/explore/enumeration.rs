//! Every workload of a size, once: no two differ only in names or in the order of their threads.

use super::draft::{Draft, Op, Thread, Word};
use super::vocabulary::{Slot, Vocabulary};
use serde::Serialize;
use std::iter::once;

/// More threads than this are left to the steered search.
const THREADS_MAX: usize = 3;
/// No model that is worth a search will ever get so far.
const OPERATIONS_MAX: usize = 6;

pub type Drafts<'a> = Box<dyn Iterator<Item = Draft> + 'a>;

/// How large a workload is. Each of its threads has an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Extent {
    /// Its threads, without the carrier that goes without saying.
    pub threads: usize,
    /// The operations written in all their scripts.
    pub operations: usize,
}

/// In an order in which each comes after all that are within it.
pub fn extents() -> impl Iterator<Item = Extent> {
    (1..=OPERATIONS_MAX).flat_map(|operations| {
        (1..=operations.min(THREADS_MAX)).map(move |threads| Extent { threads, operations })
    })
}

/// The workloads of just this extent that the declarations allow, with the settings of `blank`.
pub fn drafts(vocabulary: &Vocabulary, blank: Draft, extent: Extent) -> Drafts<'_> {
    let mut casts = vec![blank];
    for _ in 0..extent.threads {
        casts = casts.iter().flat_map(|cast| with_another_thread(vocabulary, cast)).collect();
    }
    let scripted = move |cast| continued(vocabulary, cast, 0, extent.operations);
    Box::new(casts.into_iter().flat_map(scripted).filter(|draft| {
        !draft.threads.iter().any(|it| vocabulary.fails_to_serve(it)) && draft.is_canonical()
    }))
}

fn with_another_thread(vocabulary: &Vocabulary, cast: &Draft) -> Vec<Draft> {
    let least = cast.threads.last().map(|thread| thread.kind);
    let with = |&kind| {
        let mut cast = cast.clone();
        cast.threads.push(Thread::new(kind));
        cast
    };
    vocabulary.kinds.iter().filter(|&&kind| Some(kind) >= least).map(with).collect()
}

/// Every way to give `left` more operations to `thread` and those after it, which have none yet.
fn continued(vocabulary: &Vocabulary, draft: Draft, thread: usize, left: usize) -> Drafts<'_> {
    let later = draft.threads.len() - 1 - thread;
    if left == 0 {
        return Box::new(once(draft));
    }
    let longer = if left > later { extended(vocabulary, &draft, thread) } else { Vec::new() };
    let longer = longer.into_iter().flat_map(move |it| continued(vocabulary, it, thread, left - 1));
    if later == 0 || draft.threads[thread].ops.is_empty() {
        return Box::new(longer);
    }
    Box::new(longer.chain(continued(vocabulary, draft, thread + 1, left)))
}

/// `draft` with each operation that `thread` could do next.
fn extended(vocabulary: &Vocabulary, draft: &Draft, thread: usize) -> Vec<Draft> {
    let mut all = Vec::new();
    for (form, it) in vocabulary.forms.iter().enumerate() {
        if !vocabulary.allows(form, draft.threads[thread].kind) {
            continue;
        }
        let mut begun = vec![draft.clone()];
        begun[0].threads[thread].ops.push(Op { form, words: Vec::new() });
        for slot in &it.slots {
            begun = begun.iter().flat_map(|draft| with_word(draft, thread, slot)).collect();
        }
        all.extend(begun);
    }
    all.retain(|draft| vocabulary.first_lack(&draft.threads[thread].ops).is_none());
    all
}

/// `draft` with each name that is in use, and with one new one, as the next operand of `thread`.
fn with_word(draft: &Draft, thread: usize, slot: &Slot) -> Vec<Draft> {
    let names = 0..=draft.words().count() as u8;
    let words: Vec<Word> = match slot {
        Slot::Class => names.map(Word::Class).collect(),
        Slot::Method => (names.clone())
            .flat_map(|class| names.clone().map(move |method| Word::Method { class, method }))
            .collect(),
        &Slot::Name { sort } => names.map(|name| Word::Name { sort, name }).collect(),
        Slot::Handle(_) => names.map(Word::Handle).collect(),
        Slot::Thread(kinds) => (0..draft.threads.len())
            .filter(|&index| kinds.contains(&draft.threads[index].kind))
            .map(|index| Word::Thread(index as u8))
            .collect(),
        Slot::Offered(words) => (0..words.len()).map(|it| Word::Offered(it as u8)).collect(),
    };
    let with = |word| {
        let mut draft = draft.clone();
        draft.threads[thread].ops.last_mut().expect("one is begun").words.push(word);
        draft
    };
    words.into_iter().map(with).filter(|draft| *draft == draft.clone().renamed()).collect()
}
