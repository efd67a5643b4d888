//! Linearizability, judged as the calls return.
//!
//! A ghost cell holds every state that the specification can be in after some order of the calls so
//! far. It keeps no history, so threads may call for ever.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Actor, ActorId, Cell, ModelBuilder, Property, Site, StepResult, Tx, Value, ensure, readable,
    say, value,
};

/// The property that a [`Linearizable`] object breaks when no order of its calls gives their
/// answers.
pub const LINEARIZABLE: &str = "linearizable";

/// A concurrent object, and the sequential specification that it claims to meet: each call seems to
/// take effect at one instant between its start and its return.
///
/// The specification has states `S`, calls `C` and answers `A`.
pub struct Linearizable<S, C, A> {
    specification: fn(&mut S, &C) -> A,
    under_way: Cell<BTreeMap<ActorId, C>>,
    explanations: Cell<BTreeSet<Explanation<S, A>>>,
    property: Property,
}

/// What some order of the calls has led to.
#[value]
#[derive(PartialOrd, Ord)]
struct Explanation<S, A> {
    state: S,
    /// For the calls that have taken effect in this order, and have not returned.
    answers: BTreeMap<ActorId, A>,
}

impl<S, C, A> Clone for Linearizable<S, C, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, C, A> Copy for Linearizable<S, C, A> {}

impl<S: Value + Ord, C: Value, A: Value + Ord> Linearizable<S, C, A> {
    /// Declares an object that starts as `initial`. `specification` makes one call with no other
    /// thread about.
    pub fn new(
        model: &mut ModelBuilder,
        name: &str,
        initial: S,
        specification: fn(&mut S, &C) -> A,
    ) -> Self {
        let first = Explanation { state: initial, answers: BTreeMap::new() };
        Self {
            specification,
            under_way: model.ghost_cell(&format!("calls on {name}"), BTreeMap::new()),
            explanations: model.ghost_cell(&format!("{name} as specified"), [first].into()),
            property: model.property(LINEARIZABLE),
        }
    }

    /// Runs `body` as the implementation of `call`, and judges its answer. It orders no memory.
    #[track_caller]
    pub fn call(
        self,
        me: &mut Actor,
        call: C,
        body: impl AsyncFn(&mut Actor) -> A + Sync,
    ) -> impl Future<Output = A> {
        let (site, caller) = (Site::here(), me.id());
        me.call(async move |me| {
            let start = me.ghost("starts a call", |tx| {
                say!(tx, "calls {}", readable(&call));
                let outer = tx.modify(self.under_way, |calls| calls.insert(caller, call.clone()));
                assert!(outer.is_none(), "{site}: this call is inside another on the same object");
                Ok(())
            });
            start.at(site).await;
            let answer = me.call(async |me| body(me).await).await;
            me.ghost("returns", |tx| self.judge(tx, caller, &answer)).at(site).await;
            answer
        })
    }

    fn judge(self, tx: &mut Tx, caller: ActorId, answer: &A) -> StepResult {
        let mut under_way = tx.get(self.under_way);
        let (mut left, mut others) = (BTreeSet::new(), BTreeSet::new());
        for mut explanation in self.up_to(caller, &under_way, tx.get(self.explanations)) {
            match explanation.answers.remove(&caller) {
                Some(other) if other != *answer => _ = others.insert(other),
                _ => _ = left.insert(explanation),
            }
        }
        let call = under_way.remove(&caller).expect("a call returns after it has started");
        say!(tx, "returns {} from {}", readable(answer), readable(&call));
        ensure!(
            tx,
            self.property,
            !left.is_empty(),
            "{} returns {}, but in every order of the calls it returns {}",
            readable(&call),
            readable(answer),
            Vec::from_iter(others.iter().map(|other| readable(other).to_string())).join(" or ")
        );
        tx.write(self.under_way, under_way);
        tx.write(self.explanations, left);
        Ok(())
    }

    /// Each way to go on from `known` until the call of `caller` has taken effect. Calls that come
    /// after it can wait for a later return.
    fn up_to(
        self,
        caller: ActorId,
        under_way: &BTreeMap<ActorId, C>,
        mut known: BTreeSet<Explanation<S, A>>,
    ) -> impl Iterator<Item = Explanation<S, A>> + use<S, C, A> {
        let is_far_enough = move |it: &Explanation<S, A>| it.answers.contains_key(&caller);
        let mut open = Vec::from_iter(known.iter().filter(|it| !is_far_enough(it)).cloned());
        while let Some(before) = open.pop() {
            for (actor, call) in under_way.iter().filter(|it| !before.answers.contains_key(it.0)) {
                let mut after = before.clone();
                after.answers.insert(*actor, (self.specification)(&mut after.state, call));
                if known.insert(after.clone()) && !is_far_enough(&after) {
                    open.push(after);
                }
            }
        }
        known.into_iter().filter(is_far_enough)
    }
}
