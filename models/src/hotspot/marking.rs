//! Marking the whole heap, whether in a pause or concurrently.

use super::code_cache::State;
use super::continuations::Chunk;
use super::revisions::StackChunks;
use super::stacks::{Code, Frame};
use super::vm::Vm;
use crate::workload::ThreadId;
use vmrace_sim::{Tx, note};

impl Vm {
    /// Makes the epoch odd, and tells whether it had to. An undone marking leaves it so.
    pub fn open_epoch(&self, tx: &mut Tx) -> bool {
        let is_closed = !tx.get(self.code.epoch).is_marking();
        if is_closed {
            self.code.advance_epoch(tx);
        }
        is_closed
    }

    /// Starts a marking from the thread stacks. Answers the threads whose chunks it has to scan.
    pub fn mark_roots(&self, tx: &mut Tx) -> Vec<ThreadId> {
        self.heap.start_marking(tx);
        for frame in self.stacks.on_thread_stacks(tx) {
            tx.count(self.costs.frames, 1);
            for local in frame.locals {
                self.heap.keep_alive(tx, local);
            }
            if let Code::Compiled(nmethod) = frame.code {
                self.code.mark_in_use(tx, nmethod);
            }
        }
        self.find_continuations(tx)
    }

    /// Puts the chunks of reachable threads in GC mode, and answers those threads. The chunks of
    /// the others are garbage.
    pub fn find_continuations(&self, tx: &mut Tx) -> Vec<ThreadId> {
        let mut found = Vec::new();
        for &thread in &self.virtual_threads.all {
            let chunks = self.continuations.chunks.at(thread);
            if tx.peek(chunks).is_empty() {
                continue;
            }
            if self.virtual_threads.is_reachable(tx, thread) {
                self.continuations.enter_gc_mode(tx, thread);
                found.push(thread);
            } else {
                note!(tx, "finds {thread} unreachable, and frees its chunks");
                tx.reach(self.gc.thread_collected);
                tx.set(chunks, Vec::new());
            }
        }
        found
    }

    /// Chunks allocated since the marking started count as live, and are not scanned.
    pub fn scan_chunks(&self, tx: &mut Tx, thread: ThreadId) {
        let chunks = tx.get(self.continuations.chunks.at(thread));
        note!(tx, "scans the chunks of {thread}");
        for chunk in chunks.into_iter().filter(Chunk::is_in_gc_mode) {
            tx.count(self.costs.frames, chunk.frames.len());
            for reference in chunk.references() {
                self.heap.keep_alive(tx, reference);
            }
            if self.continuations.revision != StackChunks::UnvisitedCode {
                chunk.frames.iter().for_each(|frame| self.visit_code(tx, frame));
            }
        }
    }

    /// `InstanceStackChunkKlass::do_methods`.
    fn visit_code(&self, tx: &mut Tx, frame: &Frame) {
        match frame.code {
            Code::Compiled(id) => {
                if self.code.get(tx, id).is_some_and(|it| it.state == State::NotEntrant) {
                    tx.reach(self.gc.frozen_in_not_entrant);
                }
                self.code.mark_in_use(tx, id);
            }
            Code::Interpreted => self.classes.stamp_pool(tx, frame.method, tx.get(self.code.epoch)),
        }
    }

    /// Frees what the marking has not reached, and clears the weak references to it.
    pub fn finish_marking(&self, tx: &mut Tx) {
        let live = self.heap.stop_marking(tx);
        tx.count(self.costs.objects, live.len());
        tx.count(self.costs.nmethods, self.code.all(tx).len());
        self.heap.free_all_but(tx, &live);
        self.method_table.clear_dead_entries(tx);
    }
}
