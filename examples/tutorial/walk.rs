//! A revision of OpenJ9's reclamation walk, written outside vmrace.

use vmrace::models::openj9::{CycleOutcome, OpenJ9, ReclamationWalk, Walk};

/// Skips a mounted continuation, whose frames the walk of its carrier has met already.
struct SkipMounted;

impl ReclamationWalk for SkipMounted {
    fn at_cycle_end(&self, walk: &mut Walk, _: CycleOutcome) {
        let mut mounted = Vec::new();
        for thread in walk.threads() {
            walk.walk_thread(thread);
            mounted.extend(walk.current_continuation(thread));
        }
        walk.flush_buffers();
        for continuation in walk.listed_continuations() {
            if !mounted.contains(&continuation) {
                walk.walk_continuation(continuation);
            }
        }
        walk.reclaim();
    }
}

pub fn openj9() -> OpenJ9 {
    OpenJ9::default().with_reclamation("skip-mounted", "Walks no stack twice.", SkipMounted)
}
