//! Decision trees: what a step or a property does, given the cells that it reads.

use std::ops::Range;

use super::dictionary::{Code, Slot};
use super::layout::{Layout, roomy_word};
use super::learner::{End, Lesson};
use crate::step::{Chooser, Mark};
use crate::{CellId, Id};

/// A set of cells that may hold too many: cells 128 apart share a bit.
pub type CellMask = u128;

#[inline]
pub fn mask_of(slot: Slot) -> CellMask {
    1 << (slot % CellMask::BITS as usize)
}

/// A fork, a leaf, or what has not been learned yet.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Link(u32);

impl Link {
    const UNKNOWN: Self = Self(u32::MAX);
    const LEAF: u32 = 1 << 31;
}

/// One tree: the place of its topmost link.
#[derive(Clone, Copy)]
pub struct Root(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LeafId(u32);

/// Reads a slot or makes a choice. Its links cover the codes or options from `lowest` on.
#[derive(Clone, Copy)]
struct Fork {
    slot: u32,
    lowest: Code,
    first_link: u32,
    links: u32,
}

const CHOICE: u32 = u32::MAX;

impl Fork {
    /// The place of the link for `code`, unless that has never been met here.
    #[inline]
    fn place_of(self, code: Code) -> Option<Root> {
        let offset = code.wrapping_sub(self.lowest);
        (offset < self.links).then(|| Root(self.first_link + offset))
    }
}

pub struct Leaf {
    pub reads: CellMask,
    pub end: End,
    /// A stored state has come here, and the symmetry has been tested there.
    pub familiar: bool,
    /// It is its actor's last step.
    pub ends_actor: bool,
    /// It makes its actor go round a retry loop.
    pub retries: bool,
    writes: Range<u32>,
    choices: Range<u32>,
    marks: Range<u32>,
}

/// The model's code did not do again what it did before.
pub struct Contradiction;

#[derive(Default)]
pub struct Trees {
    /// A search has no use for marks, and they would double its memory.
    pub keeps_marks: bool,
    links: Vec<Link>,
    forks: Vec<Fork>,
    leaves: Vec<Leaf>,
    writes: Vec<(u32, Code)>,
    choices: Vec<u32>,
    marks: Vec<Mark>,
}

impl Trees {
    pub fn plant(&mut self) -> Root {
        self.links.push(Link::UNKNOWN);
        Root(self.links.len() as u32 - 1)
    }

    /// Pushes the leaf of each way through the choices in `state`. If one is not known, fails with
    /// the choices that lead there, in reverse.
    #[inline]
    pub fn look_up(
        &self,
        root: Root,
        layout: &Layout,
        state: &[u64],
        found: &mut Vec<LeafId>,
    ) -> Result<(), Vec<u32>> {
        let mut link = self.links[root.0 as usize];
        while link.0 < Link::LEAF {
            let fork = self.forks[link.0 as usize];
            if fork.slot == CHOICE {
                return self.look_up_options(fork, layout, state, found);
            }
            let place = fork.place_of(layout.get(state, fork.slot as Slot)).ok_or(Vec::new())?;
            link = self.links[place.0 as usize];
        }
        if link == Link::UNKNOWN {
            return Err(Vec::new());
        }
        found.push(LeafId(link.0 - Link::LEAF));
        Ok(())
    }

    #[inline(never)]
    fn look_up_options(
        &self,
        fork: Fork,
        layout: &Layout,
        state: &[u64],
        found: &mut Vec<LeafId>,
    ) -> Result<(), Vec<u32>> {
        for option in 0..fork.links {
            if let Err(mut choices) =
                self.look_up(Root(fork.first_link + option), layout, state, found)
            {
                choices.push(option);
                return Err(choices);
            }
        }
        Ok(())
    }

    /// The leaf of the one way that `chooser` takes in the roomy `state`, if it is known.
    #[inline(always)]
    pub fn descend(&self, root: Root, state: &[u64], chooser: &mut Chooser) -> Option<LeafId> {
        let mut link = self.links[root.0 as usize];
        while link.0 < Link::LEAF {
            let fork = self.forks[link.0 as usize];
            let code = match fork.slot {
                CHOICE => chooser.choose(fork.links, 0),
                slot => state[roomy_word(slot as Slot)] as Code,
            };
            link = self.links[fork.place_of(code)?.0 as usize];
        }
        (link != Link::UNKNOWN).then(|| LeafId(link.0 - Link::LEAF))
    }

    /// The cells that any known way through the choices reads in `state`.
    pub fn each_read(
        &self,
        root: Root,
        layout: &Layout,
        state: &[u64],
        each: &mut impl FnMut(CellId),
    ) {
        let Some(&fork) = self.forks.get(self.links[root.0 as usize].0 as usize) else {
            return;
        };
        let codes = if fork.slot == CHOICE {
            0..fork.links
        } else {
            each(CellId::new(fork.slot as Slot));
            let code = layout.get(state, fork.slot as Slot);
            code..code + 1
        };
        for place in codes.filter_map(|code| fork.place_of(code)) {
            self.each_read(place, layout, state, each);
        }
    }

    /// How many branches have been grafted.
    pub fn lessons(&self) -> u64 {
        self.leaves.len() as u64
    }

    #[inline]
    pub fn leaf(&self, leaf: LeafId) -> &Leaf {
        &self.leaves[leaf.0 as usize]
    }

    pub fn make_familiar(&mut self, leaf: LeafId) {
        self.leaves[leaf.0 as usize].familiar = true;
    }

    #[inline]
    pub fn writes(&self, leaf: &Leaf) -> impl Iterator<Item = (Slot, Code)> {
        self.writes[span(&leaf.writes)].iter().map(|&(slot, code)| (slot as Slot, code))
    }

    pub fn choices(&self, leaf: &Leaf) -> &[u32] {
        &self.choices[span(&leaf.choices)]
    }

    #[inline]
    pub fn marks(&self, leaf: &Leaf) -> &[Mark] {
        &self.marks[span(&leaf.marks)]
    }

    /// Adds the branch that `lesson` took in `state`.
    pub fn graft(
        &mut self,
        root: Root,
        layout: &Layout,
        state: &[u64],
        lesson: &Lesson,
    ) -> Result<(), Contradiction> {
        let (mut place, mut reads) = (root.0, 0);
        let mut is_read = vec![false; layout.slots()];
        let mut choices = lesson.choices.iter().peekable();
        for position in 0..=lesson.reads.len() {
            while let Some(choice) = choices.next_if(|choice| choice.after_reads == position) {
                place = self.follow(place, CHOICE, choice.taken, 0..choice.arity)?;
            }
            let Some(cell) = lesson.reads.get(position) else {
                break;
            };
            let slot = cell.index();
            if !std::mem::replace(&mut is_read[slot], true) {
                let code = layout.get(state, slot);
                place = self.follow(place, slot as u32, code, code..code + 1)?;
                reads |= mask_of(slot);
            }
        }
        if self.links[place as usize] != Link::UNKNOWN {
            return Err(Contradiction);
        }
        self.links[place as usize] = self.add_leaf(lesson, reads);
        Ok(())
    }

    fn add_leaf(&mut self, lesson: &Lesson, reads: CellMask) -> Link {
        let writes = lesson.writes.iter().map(|&(cell, code)| (cell.index() as u32, code));
        self.leaves.push(Leaf {
            reads,
            end: lesson.end,
            familiar: false,
            ends_actor: lesson.ends_actor,
            retries: lesson.retries,
            writes: append(&mut self.writes, writes),
            choices: append(&mut self.choices, lesson.choices.iter().map(|choice| choice.taken)),
            marks: append(
                &mut self.marks,
                lesson.marks.iter().copied().filter(|_| self.keeps_marks),
            ),
        });
        Link(Link::LEAF + self.leaves.len() as u32 - 1)
    }

    /// Goes through the fork at `place`, making it if need be, and returns the place for `code`.
    fn follow(
        &mut self,
        place: u32,
        slot: u32,
        code: Code,
        covering: Range<Code>,
    ) -> Result<u32, Contradiction> {
        let links = covering.len() as u32;
        if self.links[place as usize] == Link::UNKNOWN {
            self.links[place as usize] = Link(self.forks.len() as u32);
            let first_link = self.unknown_links(links);
            self.forks.push(Fork { slot, lowest: covering.start, first_link, links });
        }
        let index = self.links[place as usize].0 as usize;
        let mut fork = *self.forks.get(index).ok_or(Contradiction)?;
        if fork.slot != slot || (slot == CHOICE && fork.links != links) {
            return Err(Contradiction);
        }
        if code.wrapping_sub(fork.lowest) >= fork.links {
            fork = self.widened(fork, code);
            self.forks[index] = fork;
        }
        Ok(fork.first_link + code - fork.lowest)
    }

    /// At least doubles the links, so that the abandoned ones stay few.
    fn widened(&mut self, old: Fork, code: Code) -> Fork {
        let lowest = if code < old.lowest {
            code.min(old.lowest.saturating_sub(old.links))
        } else {
            old.lowest
        };
        let links = ((code + 1).max(old.lowest + old.links) - lowest).max(2 * old.links);
        let first_link = self.unknown_links(links);
        let kept = old.first_link..old.first_link + old.links;
        self.links.copy_within(span(&kept), (first_link + old.lowest - lowest) as usize);
        Fork { slot: old.slot, lowest, first_link, links }
    }

    fn unknown_links(&mut self, count: u32) -> u32 {
        append(&mut self.links, (0..count).map(|_| Link::UNKNOWN)).start
    }

    pub fn bytes(&self) -> u64 {
        let bytes = size_of_val(&self.links[..])
            + size_of_val(&self.forks[..])
            + size_of_val(&self.leaves[..])
            + size_of_val(&self.writes[..])
            + size_of_val(&self.choices[..])
            + size_of_val(&self.marks[..]);
        bytes as u64
    }
}

#[inline]
fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

fn append<T>(arena: &mut Vec<T>, items: impl Iterator<Item = T>) -> Range<u32> {
    let start = arena.len() as u32;
    arena.extend(items);
    start..arena.len() as u32
}
