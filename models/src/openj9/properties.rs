//! What the VM claims, apart from the claims about classes. The module that owns the state
//! declares each one.

use crate::runtime::Property;

pub const NO_FREED_FRAME: Property =
    Property::new("no-freed-frame", "No stack, whoever holds it, has a frame in reclaimed code.");
pub const FAINT_BODY_RECLAIMED: Property = Property::new(
    "faint-body-reclaimed",
    "If collections go on for ever, a faint body with no frames is eventually reclaimed.",
);
pub const NO_DANGLING_REFERENCE: Property = Property::new(
    "no-dangling-reference",
    "No stack slot or handle refers to an object that has moved or been freed.",
);
pub const NO_SCAN_OF_RUNNING_STACK: Property = Property::new(
    "no-scan-of-running-stack",
    "No thread runs on a stack that a concurrent collector is scanning.",
);
pub const NO_FREED_CONTINUATION: Property = Property::new(
    "no-freed-continuation",
    "No collector touches a J9VMContinuation that has been freed or recycled.",
);
pub const GC_ASSERTIONS: Property = Property::new(
    "gc-assertions",
    "The collector's own assertions about a continuation's state word hold.",
);
pub const COLLECTION_ENDS: Property =
    Property::new("collection-ends", "Every Metronome cycle eventually ends.");
pub const SUSPENDS_ALL: Property = Property::new(
    "suspends-all",
    "When `suspend all` returns, every live virtual thread is suspended.",
);
pub const TRACES_OWN_STACK: Property = Property::new(
    "traces-own-stack",
    "The stack trace of a virtual thread is taken from its own stack.",
);

pub const ALL: &[Property] = &[
    NO_FREED_FRAME,
    FAINT_BODY_RECLAIMED,
    NO_DANGLING_REFERENCE,
    NO_SCAN_OF_RUNNING_STACK,
    NO_FREED_CONTINUATION,
    GC_ASSERTIONS,
    COLLECTION_ENDS,
    SUSPENDS_ALL,
    TRACES_OWN_STACK,
];
