//! Turning an operation's words into typed ids.

use super::names::check_new_name;
use super::{ClassId, GroupId, HandleId, MethodId, Names, SignalId, ThreadId, ThreadKind, limits};
use crate::runtime::{InputError, look_up};
use std::any::type_name;
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use vmrace_sim::Id;

/// The words that stand for an operation's `<operands>`. Each method takes the next one, and
/// fails with the cause if it is not what the method is for.
pub struct Operands<'a> {
    pub(super) words: std::vec::IntoIter<&'a str>,
    pub(super) names: &'a mut Names,
    pub(super) singled_out: &'a mut BTreeSet<ThreadId>,
    pub(super) roster: &'a [Members],
    /// The index of this script's first handle. Later ones are all its own.
    pub(super) first_handle: usize,
    pub(super) handle_uses: Vec<(HandleUse, usize)>,
    /// Present if there are no words, and the constructor is only being asked what it reads.
    pub(super) asked: Option<&'a mut Vec<Operand>>,
}

/// What may stand for one `<operand>` of an operation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A method with its class, such as `A.m`.
    Method,
    /// A class.
    Class,
    /// A signal.
    Signal,
    /// Any other thing that exists by being named. Operands of the same kind share their names.
    Name {
        /// The name of its type of id.
        kind: &'static str,
    },
    /// One of the thread's own handles.
    Handle(HandleUse),
    /// A group that has a `name`.
    Group,
    /// A thread of one of these kinds.
    Thread(Vec<ThreadKind>),
    /// A whole number.
    Number(RangeInclusive<usize>),
    /// One of these words.
    OneOf(Vec<&'static str>),
    /// A word that the operation reads in a way of its own.
    Word,
}

/// A group as other scripts see it.
pub(super) struct Members {
    pub name: Option<String>,
    pub kind: ThreadKind,
    pub threads: Range<usize>,
}

/// What an operation does to the handle in one of its script's slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HandleUse {
    /// It needs one that the thread holds.
    Reads,
    /// The thread holds it from then on.
    Binds,
    /// It needs one that the thread holds, and lets go of it.
    Drops,
}

impl<'a> Operands<'a> {
    /// The word as it is written.
    ///
    /// # Panics
    /// If the constructor reads more operands than the operation's syntax has.
    pub fn word(&mut self) -> &'a str {
        if self.answers(|| Operand::Word) {
            return "";
        }
        (self.words.next()).expect("the syntax has an `<operand>` for each that is read")
    }

    /// A thing of any type that exists by being named, such as `words.name::<LoaderId>()`. All
    /// scripts share these names.
    pub fn name<I: Id>(&mut self) -> Result<I, InputError> {
        self.intern(Operand::Name { kind: type_name::<I>() })
    }

    fn intern<I: Id>(&mut self, operand: Operand) -> Result<I, InputError> {
        if self.answers(|| operand) {
            return Ok(I::new(0));
        }
        let word = self.word();
        self.names.intern(word)
    }

    /// A method, written with its class.
    pub fn method(&mut self) -> Result<MethodId, InputError> {
        if self.answers(|| Operand::Method) {
            return Ok(MethodId::new(0));
        }
        let word = self.word();
        self.names.intern_method(word)
    }

    /// A class.
    pub fn class(&mut self) -> Result<ClassId, InputError> {
        self.intern(Operand::Class)
    }

    /// A signal.
    pub fn signal(&mut self) -> Result<SignalId, InputError> {
        self.intern(Operand::Signal)
    }

    /// A handle that the thread holds, whichever way it came here.
    pub fn handle(&mut self) -> Result<HandleId, InputError> {
        self.use_handle(HandleUse::Reads)
    }

    /// A handle that the thread holds from now on. It may hold one under that name already.
    pub fn new_handle(&mut self) -> Result<HandleId, InputError> {
        self.use_handle(HandleUse::Binds)
    }

    /// A handle that the thread holds until now.
    pub fn dropped_handle(&mut self) -> Result<HandleId, InputError> {
        self.use_handle(HandleUse::Drops)
    }

    /// A group, by its `name`.
    pub fn group(&mut self) -> Result<GroupId, InputError> {
        if self.answers(|| Operand::Group) {
            return Ok(GroupId::new(0));
        }
        let named = (self.roster.iter().enumerate())
            .filter_map(|(index, group)| Some((index, group.name.as_deref()?)));
        let (index, _) = look_up("thread group", self.word(), named, |(_, name)| name)?;
        Ok(GroupId::new(index))
    }

    /// One thread, by the name that it has in traces: `worker`, `worker-2` or `virtual-1`.
    ///
    /// An operation that singles out one thread of several breaks the symmetry of its group.
    pub fn thread(&mut self) -> Result<ThreadId, InputError> {
        self.thread_of(ThreadKind::ALL)
    }

    /// Like [`Self::thread`], for a thread that must be of one of these kinds.
    pub fn thread_of(&mut self, kinds: &[ThreadKind]) -> Result<ThreadId, InputError> {
        if self.answers(|| Operand::Thread(kinds.to_vec())) {
            return Ok(ThreadId::new(0));
        }
        let word = self.word();
        let names = self.names.of::<ThreadId>();
        let candidates = (self.roster.iter())
            .filter(|group| kinds.contains(&group.kind))
            .flat_map(|group| group.threads.clone())
            .map(|index| (ThreadId::new(index), names[index].as_str()));
        let what = match kinds {
            [kind] => format!("{} thread", kind.name()),
            _ => "thread".to_owned(),
        };
        let (thread, _) = look_up(&what, word, candidates, |(_, name)| name)?;
        self.singled_out.insert(thread);
        Ok(thread)
    }

    /// A whole number within `range`.
    pub fn number(&mut self, range: RangeInclusive<usize>) -> Result<usize, InputError> {
        if self.answers(|| Operand::Number(range.clone())) {
            return Ok(*range.start());
        }
        let word = self.word();
        let (least, most) = (range.start(), range.end());
        (word.parse().ok())
            .filter(|number| range.contains(number))
            .ok_or_else(|| InputError::new(format!("`{word}` is no number from {least} to {most}")))
    }

    /// One of some keywords, as the value beside it. `what` is what they are words for.
    pub fn one_of<T: Clone>(
        &mut self,
        what: &str,
        options: &[(&'static str, T)],
    ) -> Result<T, InputError> {
        let is_asked = self.answers(|| Operand::OneOf(options.iter().map(|it| it.0).collect()));
        let word = if is_asked { options.first().map_or("", |it| it.0) } else { self.word() };
        Ok(look_up(what, word, options, |option| option.0)?.1.clone())
    }

    /// Says what the next operand is, if that is all that was asked.
    fn answers(&mut self, operand: impl FnOnce() -> Operand) -> bool {
        self.asked.as_mut().map(|asked| asked.push(operand())).is_some()
    }

    fn use_handle(&mut self, usage: HandleUse) -> Result<HandleId, InputError> {
        if self.answers(|| Operand::Handle(usage)) {
            return Ok(HandleId::new(0));
        }
        let word = self.word();
        let own = &self.names.of::<HandleId>()[self.first_handle..];
        let slot = match (own.iter().position(|known| known == word), usage) {
            (Some(slot), _) => slot,
            (None, HandleUse::Binds) if own.len() == limits::HANDLES => {
                let limit = limits::HANDLES;
                return Err(InputError::new(format!("a script names more than {limit} handles")));
            }
            (None, HandleUse::Binds) => {
                check_new_name(word, own)?;
                self.names.push::<HandleId>(word.to_owned()).index() - self.first_handle
            }
            (None, _) if own.is_empty() => {
                let error = InputError::new(format!("unknown handle `{word}`"));
                return Err(
                    error.help("each thread has its own handles, and this one has none yet")
                );
            }
            (None, _) => return Err(InputError::unknown("handle", word, own)),
        };
        self.handle_uses.push((usage, slot));
        Ok(HandleId::new(self.first_handle + slot))
    }
}
