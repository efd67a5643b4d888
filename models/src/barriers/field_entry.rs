//! How HotSpot's interpreter publishes a resolved field (`oops/resolvedFieldEntry.hpp`).
//!
//! It has one field and one `getfield`. It takes the order of the resolver's stores as given: the
//! entry, then `_get_code`, then the patched bytecode.

use crate::protocol;
use crate::runtime::{Chosen, OneOff, Revisions, Runtime};
use vmrace_sim::{Actor, Cell, ModelBuilder, Property, Witness, ensure, say, value};

protocol! {
    /// What the interpreter does between a patched bytecode and the entry's offset.
    pub enum FastPath for "fast_path", today Fenced {
        /// Nothing, as one of the templates for AArch64 did.
        Unfenced = "unfenced",
        /// `load_field_entry` runs a LoadLoad barrier (JDK-8327647, PR 18477).
        Fenced = "pr-18477",
    }
}

const OFFSET: u8 = 12;
const RESOLVED: &str = "resolved-offset";

#[value]
#[derive(Copy)]
enum Bytecode {
    Getfield,
    FastGetfield,
}

struct Entry {
    offset: Cell<u8>,
    get_code: Cell<Option<Bytecode>>,
    bytecode: Cell<Bytecode>,
    fast_path: Chosen<FastPath>,
    resolved: Property,
    took_fast_path: Witness,
}

/// The model `hotspot-field-entry`.
pub fn field_entry() -> impl Runtime {
    let description = "HotSpot's interpreter resolving a field while other threads use it.";
    OneOff::new("hotspot-field-entry", description, Entry::new)
        .protocol::<FastPath>()
        .property(RESOLVED, "A field is only accessed at the offset that resolution gave it.")
        .operation("getfield", "Interpret the bytecode, resolving its field if need be.", getfield)
}

async fn getfield(me: &mut Actor, entry: &Entry) {
    let is_fast = entry.bytecode.load(me).await == Bytecode::FastGetfield;
    if !is_fast {
        entry.resolve(me).await;
    } else if entry.fast_path.follow(me) == FastPath::Fenced {
        me.load_fence().await;
    }
    let offset = entry.offset.load(me).await;
    me.ghost("accesses the field", |tx| {
        say!(tx, "accesses its object at offset {offset}");
        if is_fast {
            tx.reach(entry.took_fast_path);
        }
        ensure!(tx, entry.resolved, offset == OFFSET, "offset {offset} is the object's header");
        Ok(())
    })
    .await;
    if !is_fast {
        entry.bytecode.store_release(me, Bytecode::FastGetfield).await;
    }
}

impl Entry {
    fn new(model: &mut ModelBuilder, revisions: &Revisions) -> Self {
        Self {
            offset: model.cell("_field_offset", 0),
            get_code: model.cell("_get_code", None),
            bytecode: model.cell("bytecode", Bytecode::Getfield),
            fast_path: revisions.chosen(model),
            resolved: model.property(RESOLVED),
            took_fast_path: model.witness("fast-path"),
        }
    }

    /// Threads that race here all store the same values.
    async fn resolve(&self, me: &mut Actor) {
        if self.get_code.load_acquire(me).await.is_none() {
            self.offset.store(me, OFFSET).await;
            self.get_code.store_release(me, Some(Bytecode::Getfield)).await;
        }
    }
}
