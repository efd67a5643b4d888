//! Operations of any module's own type, and their handlers.

use super::{Jvm, Running, Then};
use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;
use vmrace_sim::{Actor, Steps};

/// An operation in a script, of whichever type its module gave it.
pub struct Op {
    value: Box<dyn Any + Send + Sync>,
    pub(super) kind: TypeId,
    pub(super) type_name: &'static str,
    /// Its module's place in the list.
    pub(super) module: usize,
}

impl Op {
    pub(super) fn new<T: Any + Send + Sync>(value: T, module: usize) -> Self {
        Self {
            value: Box::new(value),
            kind: TypeId::of::<T>(),
            type_name: type_name::<T>(),
            module,
        }
    }

    /// The operation, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }

    /// Whether it is a `T`, as in `workload.uses(Op::is::<Redefine>)`.
    pub fn is<T: Any>(&self) -> bool {
        self.kind == TypeId::of::<T>()
    }
}

pub(super) trait Handler<J: Jvm>: Send + Sync {
    fn perform<'a>(&'a self, me: &'a mut Actor, on: Running<'a, J>, op: &'a Op) -> Steps<'a, Then>;
}

/// A closure that performs operations of type `T`, and answers an `R`.
pub(super) struct Typed<F, T, R>(pub F, pub PhantomData<fn(T) -> R>);

impl<J: Jvm, T: Any, R: Into<Then>, F> Handler<J> for Typed<F, T, R>
where
    F: AsyncFn(&mut Actor, Running<'_, J>, &T) -> R + Send + Sync,
{
    fn perform<'a>(&'a self, me: &'a mut Actor, on: Running<'a, J>, op: &'a Op) -> Steps<'a, Then> {
        let op = op.get().expect("a handler is filed under its operations' type");
        Box::pin(async move { self.0(me, on, op).await.into() })
    }
}
