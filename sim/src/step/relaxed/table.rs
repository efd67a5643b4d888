//! A small sorted map. A search keeps millions of them, for which a B-tree's nodes are too large.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::values::{Readable, Renamer, Structural};
use crate::{Id, Value};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) struct Table<K, V>(Vec<(K, V)>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Id, V> Table<K, V> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.search(key).ok().map(|at| &self.0[at].1)
    }

    pub fn get_or_insert_with(&mut self, key: K, fresh: impl FnOnce() -> V) -> &mut V {
        let at = self.search(key).unwrap_or_else(|at| {
            self.0.reserve_exact(1);
            self.0.insert(at, (key, fresh()));
            at
        });
        &mut self.0[at].1
    }

    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        self.get_or_insert_with(key, V::default)
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, &V)> {
        self.0.iter().map(|(key, value)| (*key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.0.iter_mut().map(|(key, value)| (*key, value))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(K, &mut V) -> bool) {
        self.0.retain_mut(|(key, value)| keep(*key, value));
    }

    fn search(&self, key: K) -> Result<usize, usize> {
        self.0.binary_search_by_key(&key, |(key, _)| *key)
    }
}

impl<K: Id, V: Value> Structural for Table<K, V> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        self.0.rename(renamer);
        // A thread's signature is taken with all other threads under one name, so keys can tie.
        self.0.sort_unstable_by(|left, right| {
            let hash = |value| FxBuildHasher.hash_one(value);
            left.0.cmp(&right.0).then_with(|| hash(&left.1).cmp(&hash(&right.1)))
        });
    }
}

impl<K: Id, V: Value> Readable for Table<K, V> {}
