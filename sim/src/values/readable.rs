//! Values as a JVM engineer would write them: `null`, `{VM_ACCESS, HALT_EXCLUSIVE}`,
//! `{life: NEW, mount: PENDING(carrier-1)}`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::{self, Debug, Display, Formatter};

use serde::{Deserialize, Serialize};

/// A trace prints a collection at every change, which would be quadratic in full.
const ITEMS_MAX: usize = 8;

/// The part of [`Value`](super::Value) that puts it into words. `#[value]` implements it.
#[diagnostic::on_unimplemented(note = "put `#[value]` on `{Self}`, in place of its derives")]
pub trait Readable: Debug + PartialEq {
    /// Writes the value.
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Debug::fmt(self, f)
    }

    /// Whether a struct may leave it out.
    fn is_null(&self) -> bool {
        false
    }

    /// How it differs from `old`, which it does not equal.
    fn change_from(&self, old: &Self) -> String {
        replacement(old, self)
    }

    /// The name of its variant or struct, and its fields.
    fn parts(&self) -> (&'static str, Vec<(&'static str, String)>) {
        ("", vec![("0", readable(self).to_string())])
    }
}

/// How the values in a trace are written.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notation {
    /// As [`readable`] does.
    Readable,
    /// By Rust's `Debug`, as in recordings of format 1.
    Debug,
}

thread_local! {
    /// `Display` takes no context, so the notation reaches it this way.
    static IN_SCOPE: Cell<Notation> = const { Cell::new(Notation::Readable) };
}

impl Notation {
    /// That of a stored trace which names none.
    pub(crate) fn unnamed() -> Self {
        Self::Debug
    }

    pub(crate) fn in_scope<R>(self, work: impl FnOnce() -> R) -> R {
        let outer = IN_SCOPE.replace(self);
        let result = work();
        IN_SCOPE.set(outer);
        result
    }
}

/// `value` as traces print it, for the words of a step: `say!(tx, "loads {}", readable(&flags))`.
pub fn readable<T: Readable + ?Sized>(value: &T) -> impl Display {
    fmt::from_fn(move |f| match IN_SCOPE.get() {
        Notation::Readable => value.write(f),
        Notation::Debug => Debug::fmt(value, f),
    })
}

/// The change of a value as a whole.
fn replacement<T: Readable + ?Sized>(old: &T, new: &T) -> String {
    format!("{} → {}", readable(old), readable(new))
}

/// The change of one field, if it has changed. A field without a name goes by none.
pub fn field_change<T: Readable>(name: &str, old: &T, new: &T) -> Option<String> {
    (old != new).then(|| format!("{name} {}", new.change_from(old)).trim_start().to_owned())
}

/// A named field for [`write_fields`], unless it is null.
pub fn field<'a, T: Readable>(name: &'a str, value: &'a T) -> Option<Box<dyn Display + 'a>> {
    let field = fmt::from_fn(move |f| write!(f, "{name}: {}", readable(value)));
    (!value.is_null()).then(|| Box::new(field) as _)
}

/// Writes `{a: 1, b: 2}`.
pub fn write_fields(
    f: &mut Formatter<'_>,
    fields: &[Option<Box<dyn Display + '_>>],
) -> fmt::Result {
    f.write_str("{")?;
    write_separated(f, fields.iter().flatten())?;
    f.write_str("}")
}

fn write_separated(f: &mut Formatter<'_>, items: impl Iterator<Item: Display>) -> fmt::Result {
    let mut items = items.enumerate();
    items.try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
}

/// Writes the first few of `count` items between `brackets`.
pub(super) fn write_items(
    f: &mut Formatter<'_>,
    brackets: [char; 2],
    count: usize,
    items: impl Iterator<Item: Display>,
) -> fmt::Result {
    write!(f, "{}", brackets[0])?;
    write_separated(f, items.take(ITEMS_MAX))?;
    if count > ITEMS_MAX {
        write!(f, ", and {} more", count - ITEMS_MAX)?;
    }
    write!(f, "{}", brackets[1])
}

/// What a collection has gained and lost: `+A, -B`.
pub(super) fn turnover(
    gained: impl Iterator<Item: Display>,
    lost: impl Iterator<Item: Display>,
) -> String {
    listed(gained.map(|it| format!("+{it}")).chain(lost.map(|it| format!("-{it}"))))
}

fn listed(mut changes: impl Iterator<Item = String>) -> String {
    let mut first: Vec<String> = changes.by_ref().take(ITEMS_MAX).collect();
    first.extend(changes.next().map(|_| "and more".to_owned()));
    first.join(", ")
}

impl Readable for () {}
impl Readable for bool {}

macro_rules! displayed {
    ($($plain:ty),*) => {$(
        impl Readable for $plain {
            fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}
displayed!(char, &'static str, String, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl<T: Readable> Readable for Option<T> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Some(value) => value.write(f),
            None => f.write_str("null"),
        }
    }

    fn is_null(&self) -> bool {
        self.is_none()
    }

    fn change_from(&self, old: &Self) -> String {
        match (old, self) {
            (Some(old), Some(new)) => new.change_from(old),
            _ => replacement(old, self),
        }
    }
}

impl<T: Readable> Readable for Box<T> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        (**self).write(f)
    }

    fn change_from(&self, old: &Self) -> String {
        (**self).change_from(old)
    }
}

impl<T: Readable, E: Readable> Readable for Result<T, E> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Ok(value) => write!(f, "OK({})", readable(value)),
            Err(error) => write!(f, "ERROR({})", readable(error)),
        }
    }
}

macro_rules! sequence {
    ($($container:ty $(where $length:ident)?),*) => {$(
        impl<T: Readable $(, const $length: usize)?> Readable for $container {
            fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write_items(f, ['[', ']'], self.len(), self.iter().map(readable))
            }

            fn change_from(&self, old: &Self) -> String {
                sequence_change(&Vec::from_iter(old), &Vec::from_iter(self))
            }
        }
    )*};
}
sequence!([T], Vec<T>, VecDeque<T>, [T; N] where N);

/// Items that changed in place go by their index. Otherwise it is a push, a pop or the like.
fn sequence_change<T: Readable>(old: &[&T], new: &[&T]) -> String {
    let pairs = old.iter().zip(new);
    if old.len() == new.len() {
        let change = |(index, (old, new)): (usize, (&&T, &&T))| {
            field_change(&format!("[{index}]"), *old, *new)
        };
        return listed(pairs.enumerate().filter_map(change));
    }
    let start = pairs.take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    turnover(new.iter().map(|it| readable(*it)), old.iter().map(|it| readable(*it)))
}

macro_rules! tuple {
    ($(($($field:tt $kind:ident),*)),*) => {$(
        impl<$($kind: Readable),*> Readable for ($($kind,)*) {
            fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
                let items = [$(readable(&self.$field).to_string()),*];
                write_items(f, ['(', ')'], items.len(), items.iter())
            }
        }
    )*};
}
tuple!((0 A, 1 B), (0 A, 1 B, 2 C), (0 A, 1 B, 2 C, 3 D));

impl<T: Readable + Ord> Readable for BTreeSet<T> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_items(f, ['{', '}'], self.len(), self.iter().map(readable))
    }

    fn change_from(&self, old: &Self) -> String {
        turnover(self.difference(old).map(readable), old.difference(self).map(readable))
    }
}

impl<K: Readable + Ord, V: Readable> Readable for BTreeMap<K, V> {
    fn write(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_items(f, ['{', '}'], self.len(), self.iter().map(entry))
    }

    fn change_from(&self, old: &Self) -> String {
        let present = self.iter().filter_map(|(key, new)| match old.get(key) {
            Some(old) => field_change(&format!("[{}]", readable(key)), old, new),
            None => Some(format!("+{}", entry((key, new)))),
        });
        let gone = old.keys().filter(|key| !self.contains_key(key));
        listed(present.chain(gone.map(|key| format!("-{}", readable(key)))))
    }
}

fn entry<K: Readable, V: Readable>((key, value): (&K, &V)) -> String {
    format!("{}: {}", readable(key), readable(value))
}
