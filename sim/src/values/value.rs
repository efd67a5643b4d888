//! The [`Value`] trait, and the standard types that have it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::mem::take;

use super::{Label, Readable};

/// Plain data whose equality compares all of it.
///
/// Integers, `bool`, [ids](crate::id), tuples, arrays, `Option`, `Result`, `Vec`, `VecDeque`, the
/// B-tree collections and [`IdSet`](crate::IdSet) are values. Make your own with
/// [`#[value]`](crate::value). Traces print a value as [`readable`](crate::readable) does.
#[diagnostic::on_unimplemented(note = "put `#[value]` on `{Self}`, in place of its derives")]
pub trait Value: Structural + Readable + Clone + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Structural + Readable + Clone + Eq + Hash + Debug + Send + Sync + 'static> Value for T {}

/// Gives the index that an id has after symmetric threads have changed places.
pub type Renamer<'a> = dyn FnMut(Label) -> u32 + 'a;

/// The part of [`Value`] that only `#[value]` implements.
#[diagnostic::on_unimplemented(note = "put `#[value]` on `{Self}`, in place of its derives")]
pub trait Structural {
    /// Passes every id inside through `renamer`.
    fn rename(&mut self, renamer: &mut Renamer<'_>);
}

macro_rules! holds_no_id {
    ($($plain:ty),*) => {$(
        impl Structural for $plain {
            fn rename(&mut self, _: &mut Renamer<'_>) {}
        }
    )*};
}
holds_no_id!((), bool, char, &'static str, String);
holds_no_id!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! holds_items {
    ($($container:ty $(where $length:ident)?),*) => {$(
        impl<T: Structural $(, const $length: usize)?> Structural for $container {
            fn rename(&mut self, renamer: &mut Renamer<'_>) {
                self.iter_mut().for_each(|item| item.rename(renamer));
            }
        }
    )*};
}
holds_items!(Option<T>, Vec<T>, VecDeque<T>, [T; N] where N);

macro_rules! holds_fields {
    ($(($($field:tt $kind:ident),*)),*) => {$(
        impl<$($kind: Structural),*> Structural for ($($kind,)*) {
            fn rename(&mut self, renamer: &mut Renamer<'_>) {
                $(self.$field.rename(renamer);)*
            }
        }
    )*};
}
holds_fields!((0 A, 1 B), (0 A, 1 B, 2 C), (0 A, 1 B, 2 C, 3 D));

impl<T: Structural> Structural for Box<T> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        (**self).rename(renamer);
    }
}

impl<T: Structural, E: Structural> Structural for Result<T, E> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        match self {
            Ok(value) => value.rename(renamer),
            Err(error) => error.rename(renamer),
        }
    }
}

impl<T: Structural + Ord> Structural for BTreeSet<T> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        *self = renamed(take(self), renamer);
    }
}

impl<K: Structural + Ord, V: Structural> Structural for BTreeMap<K, V> {
    fn rename(&mut self, renamer: &mut Renamer<'_>) {
        *self = renamed(take(self), renamer);
    }
}

/// A sorted collection has to be rebuilt, because renaming changes its order.
pub(super) fn renamed<T: Structural, C: FromIterator<T>>(
    items: impl IntoIterator<Item = T>,
    renamer: &mut Renamer<'_>,
) -> C {
    let rename = |mut item: T| {
        item.rename(renamer);
        item
    };
    items.into_iter().map(rename).collect()
}
