//! Protocols, their revisions, and a scenario's choice among them.

use super::{InputError, look_up};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Declares the revisions of a protocol, or the values of a setting, as an enum.
///
/// The doc comments are also what `vmrace list` prints, so keep each to a sentence or two and name
/// the upstream pull request or commit. For a setting, such as the choice of collector, write
/// `default` in place of `today`.
///
/// ```
/// use vmrace_models::protocol;
/// use vmrace_models::runtime::{Revision, Revisions};
///
/// protocol! {
///     /// Which stacks are walked before faint code is freed.
///     pub enum Reclamation for "reclamation", today Continuations {
///         /// Only the stacks of threads, as before Loom.
///         ThreadsOnly = "threads-only",
///         /// Those of continuations too (PR 16374).
///         Continuations = "pr-16374",
///     }
/// }
///
/// assert_eq!(Revisions::today().get::<Reclamation>(), Reclamation::Continuations);
/// let old = Revisions::today().with(Reclamation::ThreadsOnly);
/// assert_eq!(old.get::<Reclamation>().name(), "threads-only");
/// ```
#[macro_export]
macro_rules! protocol {
    (@is_setting today) => { false };
    (@is_setting default) => { true };
    (
        $(#[doc = $doc:literal])+
        $vis:vis enum $type:ident for $key:literal, $kind:ident $today:ident {
            $($(#[doc = $variant_doc:literal])+ $variant:ident = $name:literal),+ $(,)?
        }
    ) => {
        $(#[doc = $doc])+
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $type {
            $($(#[doc = $variant_doc])+ $variant),+
        }

        impl $crate::runtime::Revision for $type {
            const KEY: &'static str = $key;
            const DESCRIPTION: &'static str = concat!($($doc),+).trim_ascii();
            const TODAY: Self = Self::$today;
            const IS_SETTING: bool = $crate::protocol!(@is_setting $kind);
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }

            fn description(self) -> &'static str {
                match self {
                    $(Self::$variant => concat!($($variant_doc),+).trim_ascii()),+
                }
            }
        }
    };
}

/// An enum of one protocol's revisions. [`protocol!`](crate::protocol) implements it.
pub trait Revision: Copy + 'static {
    /// The protocol's key in a scenario's `[protocols]` table.
    const KEY: &'static str;
    /// What the protocol is for.
    const DESCRIPTION: &'static str;
    /// What upstream does now, and so what a scenario gets by default.
    const TODAY: Self;
    /// See [`Protocol::is_setting`].
    const IS_SETTING: bool;
    /// Every revision, oldest first.
    const ALL: &'static [Self];

    /// What a scenario writes to choose this revision.
    fn name(self) -> &'static str;

    /// What this revision does, and where upstream has it.
    fn description(self) -> &'static str;

    /// The protocol as [`Runtime::protocols`](super::Runtime::protocols) lists it.
    fn protocol() -> Protocol {
        let info = |revision: &Self| RevisionInfo {
            name: revision.name(),
            description: revision.description(),
        };
        Protocol {
            key: Self::KEY,
            description: Self::DESCRIPTION,
            revisions: Self::ALL.iter().map(info).collect(),
            today: Self::TODAY.name(),
            is_setting: Self::IS_SETTING,
        }
    }
}

/// A key of a scenario's `[protocols]` table, and its possible values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protocol {
    /// The key.
    pub key: &'static str,
    /// What the protocol is for.
    pub description: &'static str,
    /// The values, oldest first.
    pub revisions: Vec<RevisionInfo>,
    /// The name of the default.
    pub today: &'static str,
    /// Whether upstream has all of its values today, and a command line chooses among them.
    pub is_setting: bool,
}

/// One revision of a [`Protocol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RevisionInfo {
    /// What a scenario writes to choose it.
    pub name: &'static str,
    /// What it does, and where upstream has it.
    pub description: &'static str,
}

impl Protocol {
    /// Offers a revision that the protocol's enum lacks, such as one from a user's crate.
    #[must_use]
    pub fn with_revision(mut self, name: &'static str, description: &'static str) -> Self {
        self.revisions.push(RevisionInfo { name, description });
        self
    }

    /// The revision called `name`. Every protocol also answers to `today`.
    ///
    /// # Errors
    /// If there is none, with the nearest name.
    pub fn revision(&self, name: &str) -> Result<&RevisionInfo, InputError> {
        let is_today = name.trim().eq_ignore_ascii_case("today");
        let name = if is_today { self.today } else { name };
        let what = format!("`{}` revision", self.key);
        look_up(&what, name, &self.revisions, |revision| revision.name)
    }
}

/// The revision chosen for each protocol. One that is left out is today's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Revisions(BTreeMap<String, String>);

impl Revisions {
    /// Every protocol as upstream has it now.
    pub fn today() -> Self {
        Self::default()
    }

    /// Chooses `revision` for its protocol.
    #[must_use]
    pub fn with<R: Revision>(mut self, revision: R) -> Self {
        self.set(R::KEY, revision.name());
        self
    }

    /// Leaves the protocol `key` as it is today.
    #[must_use]
    pub fn without(mut self, key: &str) -> Self {
        self.0.remove(key);
        self
    }

    /// Chooses a revision by name.
    pub fn set(&mut self, key: &str, name: &str) {
        self.0.insert(key.to_owned(), name.to_owned());
    }

    /// The chosen revision of the protocol `R`.
    ///
    /// # Panics
    /// If it was added by [`Protocol::with_revision`]: ask [`Self::built_in`] where that can be.
    /// Running another revision in its place could give a wrong "verified".
    pub fn get<R: Revision>(&self) -> R {
        (self.built_in()).unwrap_or_else(|| panic!("the model lacks this `{}` revision", R::KEY))
    }

    /// The chosen revision of the protocol `R`, unless it is one that `R` does not list.
    pub fn built_in<R: Revision>(&self) -> Option<R> {
        match self.name(R::KEY) {
            Some(name) => R::ALL.iter().copied().find(|known| known.name() == name),
            None => Some(R::TODAY),
        }
    }

    /// The name of the revision chosen for the protocol `key`.
    pub fn name(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Each choice as a key and a revision's name, in the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, name)| (&**key, &**name))
    }

    /// Whether every protocol is left out.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
