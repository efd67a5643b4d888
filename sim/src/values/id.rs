//! Typed ids, which print as the names that the model gave them.

use std::any::{TypeId, type_name};
use std::cell::RefCell;
use std::fmt::{self, Display};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Value;

/// A typed index of a named thing: a thread, a method, an address. Declare one with [`id!`].
///
/// [`id!`]: crate::id
pub trait Id: Value + Copy + Ord + Display {
    /// The id with this index.
    fn new(index: usize) -> Self;
    /// Its position among the ids of its type.
    fn index(self) -> usize;
}

/// Declares an [`Id`] type. [`ModelBuilder::id`](crate::ModelBuilder::id) names its members.
///
/// ```
/// vmrace_sim::id!(
///     /// A compiled method body.
///     pub BodyId
/// );
/// ```
#[macro_export]
macro_rules! id {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl $crate::private::Structural for $name {
            fn rename(&mut self, renamer: &mut $crate::private::Renamer<'_>) {
                self.0 = renamer($crate::private::Label::of(*self));
            }
        }

        impl $crate::private::Readable for $name {}

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::private::write_name(*self, f)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $crate::private::write_name(*self, f)
            }
        }
    };
}

/// An id of any type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Label {
    pub(crate) kind: TypeId,
    pub(crate) index: u32,
}

impl Label {
    /// Erases the type of `id`.
    pub fn of<I: Id>(id: I) -> Self {
        Self { kind: TypeId::of::<I>(), index: id.index() as u32 }
    }
}

/// The names of one model's ids.
#[derive(Default)]
pub(crate) struct Names(FxHashMap<TypeId, Vec<String>>);

thread_local! {
    /// `Debug` takes no context, so the names reach it this way.
    static IN_SCOPE: RefCell<Option<Arc<Names>>> = const { RefCell::new(None) };
}

impl Names {
    pub(crate) fn add<I: Id>(&mut self, name: String) -> I {
        let names = self.0.entry(TypeId::of::<I>()).or_default();
        names.push(name);
        I::new(names.len() - 1)
    }

    pub(crate) fn count<I: Id>(&self) -> usize {
        self.0.get(&TypeId::of::<I>()).map_or(0, Vec::len)
    }

    pub(crate) fn get(&self, label: Label) -> Option<&str> {
        Some(self.0.get(&label.kind)?.get(label.index as usize)?)
    }

    /// Runs `work` with ids printing as these names.
    pub(crate) fn in_scope<R>(self: &Arc<Self>, work: impl FnOnce() -> R) -> R {
        let outer = IN_SCOPE.replace(Some(Arc::clone(self)));
        let result = work();
        IN_SCOPE.set(outer);
        result
    }
}

/// Writes the name of `id`, or its type and index where no model is in scope.
pub fn write_name<I: Id>(id: I, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    IN_SCOPE.with_borrow(|names| match names.as_ref().and_then(|names| names.get(Label::of(id))) {
        Some(name) => f.pad(name),
        None => {
            let kind = type_name::<I>().rsplit("::").next().unwrap_or_default();
            write!(f, "{kind}#{}", id.index())
        }
    })
}
