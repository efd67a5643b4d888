//! A set of ids that stays cheap in a cell, however many there are.

use std::fmt::{self, Debug};
use std::iter::successors;
use std::marker::PhantomData;
use std::sync::Arc;

use super::value::renamed;
use super::{Id, Renamer, Structural};

const WORDS: usize = 64;
const CHUNK: usize = WORDS * 64;

/// A set of ids, such as a run queue.
///
/// A step that changes a cell keeps the old value until it is sure not to block. Copies of this set
/// share what they have in common, so that costs about the same for ten ids as for 100,000.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct IdSet<I> {
    /// Never ends in an empty chunk, so that equal sets have equal fields.
    chunks: Vec<Chunk>,
    kind: PhantomData<I>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Chunk {
    len: usize,
    words: Arc<[u64; WORDS]>,
}

impl<I: Id> IdSet<I> {
    /// The empty set.
    pub fn new() -> Self {
        Self { chunks: Vec::new(), kind: PhantomData }
    }

    /// How many members it has.
    pub fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len).sum()
    }

    /// Whether it has no member.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Whether `id` is a member.
    pub fn contains(&self, id: I) -> bool {
        let (chunk, word, bit) = place(id);
        self.chunks.get(chunk).is_some_and(|chunk| chunk.words[word] & bit != 0)
    }

    /// Adds `id`, and tells whether it was new.
    pub fn insert(&mut self, id: I) -> bool {
        if self.contains(id) {
            return false;
        }
        let (chunk, word, bit) = place(id);
        while self.chunks.len() <= chunk {
            self.chunks.push(Chunk { len: 0, words: Arc::new([0; WORDS]) });
        }
        self.chunks[chunk].len += 1;
        Arc::make_mut(&mut self.chunks[chunk].words)[word] |= bit;
        true
    }

    /// Takes `id` out, and tells whether it was there.
    pub fn remove(&mut self, id: I) -> bool {
        if !self.contains(id) {
            return false;
        }
        let (chunk, word, bit) = place(id);
        self.chunks[chunk].len -= 1;
        Arc::make_mut(&mut self.chunks[chunk].words)[word] &= !bit;
        while self.chunks.pop_if(|chunk| chunk.len == 0).is_some() {}
        true
    }

    /// The member that has `rank` smaller ones.
    pub fn nth(&self, mut rank: usize) -> Option<I> {
        let chunk = locate(self.chunks.iter().map(|chunk| chunk.len), &mut rank)?;
        let words = &self.chunks[chunk].words;
        let word = locate(words.iter().map(|word| word.count_ones() as usize), &mut rank)?;
        let bit = bits(words[word]).nth(rank)?;
        Some(I::new(chunk * CHUNK + word * 64 + bit))
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = I> + '_ {
        let words = self.chunks.iter().flat_map(|chunk| chunk.words.iter());
        words.enumerate().flat_map(|(n, &word)| bits(word).map(move |bit| I::new(n * 64 + bit)))
    }
}

fn place(id: impl Id) -> (usize, usize, u64) {
    let index = id.index();
    (index / CHUNK, index % CHUNK / 64, 1 << (index % 64))
}

/// Finds the group that holds the item of this `rank`, and leaves its rank within that group.
fn locate(mut sizes: impl Iterator<Item = usize>, rank: &mut usize) -> Option<usize> {
    sizes.position(|size| rank.checked_sub(size).map(|rest| *rank = rest).is_none())
}

fn bits(word: u64) -> impl Iterator<Item = usize> {
    successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
        .take_while(|&word| word != 0)
        .map(|word| word.trailing_zeros() as usize)
}

impl<I: Id> Default for IdSet<I> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I: Id> FromIterator<I> for IdSet<I> {
    fn from_iter<T: IntoIterator<Item = I>>(ids: T) -> Self {
        let mut set = Self::new();
        for id in ids {
            set.insert(id);
        }
        set
    }
}

impl<I: Id> Debug for IdSet<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A trace prints the set at every change, which would be quadratic in full.
        const SHOWN: usize = 8;
        let mut set = f.debug_set();
        set.entries(self.iter().take(SHOWN));
        if self.len() > SHOWN {
            set.entry(&format_args!("and {} more", self.len() - SHOWN));
        }
        set.finish()
    }
}

impl<I: Id> Structural for IdSet<I> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        *self = renamed(self.iter(), renamer);
    }
}
