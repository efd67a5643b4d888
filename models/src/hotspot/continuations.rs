//! Freezing frames into stack chunks, and thawing them again.
//!
//! Neither has a safepoint poll once the chunk is allocated, so each is part of one step.

use super::heap::ObjectId;
use super::revisions::StackChunks;
use super::stacks::{Code, Frame};
use super::vm::Vm;
use crate::runtime::Revisions;
use crate::workload::ThreadId;
use vmrace_sim::{Cells, ModelBuilder, Tx, View, Witness, note, value};

#[value]
pub struct Chunk {
    /// Oldest first, and never none.
    pub frames: Vec<Frame>,
    mode: Mode,
}

#[value]
#[derive(Copy)]
enum Mode {
    /// No collector has seen it, so it is written and read without barriers.
    Fresh,
    /// A collector has built its bitmap of references, over this many of its oldest frames.
    Gc { described: usize },
}

pub struct Continuations {
    pub revision: StackChunks,
    /// Oldest first: the last is the tail.
    pub chunks: Cells<ThreadId, Vec<Chunk>>,
    thawed_in_marking: Witness,
    return_barrier: Witness,
    chained: Witness,
}

impl Chunk {
    pub fn is_in_gc_mode(&self) -> bool {
        self.mode != Mode::Fresh
    }

    /// The references that a collector finds in it.
    pub fn references(&self) -> impl Iterator<Item = ObjectId> {
        let described = match self.mode {
            Mode::Fresh => self.frames.len(),
            Mode::Gc { described } => described,
        };
        self.frames[..described].iter().flat_map(|frame| frame.locals.iter().copied())
    }

    /// The fast path copies a whole small chunk. The slow path goes frame by frame; the two that it
    /// takes on a mount are the JDK's own, and do not count here.
    fn take_thawed(&mut self) -> Vec<Frame> {
        let is_mixed = self.frames.iter().any(|frame| frame.code == Code::Interpreted);
        let left = if self.is_in_gc_mode() || is_mixed { self.frames.len() - 1 } else { 0 };
        if let Mode::Gc { described } = &mut self.mode {
            *described = left.min(*described);
        }
        self.frames.split_off(left)
    }
}

impl Continuations {
    pub fn new(revisions: &Revisions, model: &mut ModelBuilder) -> Self {
        Self {
            revision: revisions.get(),
            chunks: model.ghost_cells("chunks", |_| Vec::new()),
            thawed_in_marking: model.witness("thawed-during-marking"),
            return_barrier: model.witness("return-barrier"),
            chained: model.witness("chunks-chained"),
        }
    }

    /// The frames in the chunks of `thread`, oldest first.
    pub fn frozen<'a>(
        &self,
        view: &'a View,
        thread: ThreadId,
    ) -> impl DoubleEndedIterator<Item = &'a Frame> + use<'a> {
        view.peek(self.chunks.at(thread)).iter().flat_map(|chunk| &chunk.frames)
    }

    /// `stackChunkOopDesc::transform`, for each chunk of `thread`.
    pub fn enter_gc_mode(&self, tx: &mut Tx, thread: ThreadId) {
        tx.modify(self.chunks.at(thread), |chunks| {
            for chunk in chunks.iter_mut().filter(|chunk| !chunk.is_in_gc_mode()) {
                let described = chunk.frames.len();
                chunk.mode = Mode::Gc { described };
            }
        });
    }

    fn can_freeze_into(&self, tail: &Chunk) -> bool {
        !tail.is_in_gc_mode() || self.revision == StackChunks::ReuseInGcMode
    }
}

impl Vm {
    /// Every frame of `thread`, frozen or not, oldest first.
    pub fn logical_stack<'a>(
        &self,
        view: &'a View,
        thread: ThreadId,
    ) -> impl DoubleEndedIterator<Item = &'a Frame> + use<'a> {
        (self.continuations.frozen(view, thread)).chain(view.peek(self.stacks.frames.at(thread)))
    }

    /// Moves the thawed frames of `thread` into its tail chunk, or into a new one.
    pub fn freeze(&self, tx: &mut Tx, thread: ThreadId) {
        let frames = tx.replace(self.stacks.frames.at(thread), Vec::new());
        if frames.is_empty() {
            return;
        }
        for frame in frames.iter().filter(|frame| frame.code == Code::Interpreted) {
            self.classes.stamp_pool(tx, frame.method, tx.get(self.code.epoch));
        }
        let mut chunks = tx.get(self.continuations.chunks.at(thread));
        match chunks.last_mut() {
            Some(tail) if self.continuations.can_freeze_into(tail) => {
                note!(tx, "freezes {} into the tail chunk", describe(&frames));
                tail.frames.extend(frames);
            }
            _ => {
                note!(tx, "freezes {} into a new chunk", describe(&frames));
                let mode = Mode::Fresh;
                chunks.push(Chunk { frames, mode });
            }
        }
        if chunks.len() > 1 {
            tx.reach(self.continuations.chained);
        }
        tx.set(self.continuations.chunks.at(thread), chunks);
    }

    /// Moves frames from the tail chunk of `thread`, if it has one, to its carrier's stack.
    pub fn thaw(&self, tx: &mut Tx, thread: ThreadId) {
        let mut chunks = tx.get(self.continuations.chunks.at(thread));
        let Some(tail) = chunks.last_mut() else {
            return;
        };
        let frames = tail.take_thawed();
        note!(tx, "thaws {}", describe(&frames));
        if tail.is_in_gc_mode() {
            self.run_thaw_barriers(tx, &frames);
        }
        chunks.pop_if(|tail| tail.frames.is_empty());
        tx.set(self.continuations.chunks.at(thread), chunks);
        tx.set(self.stacks.frames.at(thread), frames);
    }

    /// Thaws more if `thread` has returned from its last thawed frame.
    pub fn take_return_barrier(&self, tx: &mut Tx, thread: ThreadId) {
        let has_returned = tx.peek(self.stacks.frames.at(thread)).is_empty();
        if has_returned && self.continuations.frozen(tx, thread).next().is_some() {
            tx.reach(self.continuations.return_barrier);
            self.thaw(tx, thread);
        }
    }

    /// A marker that has already scanned the stacks would otherwise lose the frames that leave a
    /// chunk before it gets there.
    fn run_thaw_barriers(&self, tx: &mut Tx, frames: &[Frame]) {
        if self.heap.is_marking(tx) {
            tx.reach(self.continuations.thawed_in_marking);
        }
        if self.continuations.revision == StackChunks::NoThawBarriers {
            return;
        }
        for frame in frames {
            match frame.code {
                Code::Compiled(nmethod) => self.code.run_entry_barrier(tx, nmethod),
                Code::Interpreted => {
                    self.classes.stamp_pool(tx, frame.method, tx.get(self.code.epoch));
                }
            }
            for &local in &frame.locals {
                self.heap.keep_alive(tx, local);
            }
        }
    }
}

fn describe(frames: &[Frame]) -> String {
    let name = |frame: &Frame| match frame.code {
        Code::Compiled(nmethod) => nmethod.to_string(),
        Code::Interpreted => format!("{} (interpreted)", frame.method.id),
    };
    frames.iter().map(name).collect::<Vec<_>>().join(", ")
}
