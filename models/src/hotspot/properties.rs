//! What the HotSpot model claims.

use crate::runtime::Property;

pub const NO_FREED_FRAME: Property = Property::new(
    "no-freed-frame",
    "No frame, running or frozen, is in a freed nmethod or a freed class version.",
);
pub const NO_STALE_MEMBER_NAME: Property = Property::new(
    "no-stale-member-name",
    "Every reachable method handle leads to the current version of its method.",
);
pub const NO_FREED_OBJECT: Property = Property::new(
    "no-freed-object",
    "No local of a frame, running or frozen, refers to a freed object.",
);
pub const NO_FREED_METADATA: Property =
    Property::new("no-freed-metadata", "The VM reads no method of a freed class version.");
pub const NO_CALL_OF_OLD_METHOD: Property = Property::new(
    "no-call-of-old-method",
    "A call that starts after a redefinition runs the new version.",
);
pub const WALK_COMPLETE: Property = Property::new(
    "walk-complete",
    "FollowReferences reports every object that a reachable thread's frames hold.",
);
pub const WALK_SOUND: Property = Property::new(
    "walk-sound",
    "FollowReferences reports no object that only unreachable threads hold.",
);
pub const WALK_ATTRIBUTED: Property = Property::new(
    "walk-attributed",
    "FollowReferences reports each local once, with its own thread and its depth in that thread.",
);
pub const NO_WALK_IN_TRANSITION: Property = Property::new(
    "no-walk-in-transition",
    "During a heap walk, each carrier's current thread is the one whose frames it carries.",
);
pub const HEADERS_INTACT: Property =
    Property::new("headers-intact", "A heap walk leaves every object header as it found it.");
pub const HEADERS_READABLE: Property = Property::new(
    "headers-readable",
    "An object's class and its current copy can be found throughout a heap walk.",
);
pub const HANDSHAKE_EXCLUSIVE: Property = Property::new(
    "handshake-exclusive",
    "A handshake operation runs exactly once, and its target runs no Java code meanwhile.",
);

pub const ALL: [Property; 12] = [
    NO_FREED_FRAME,
    NO_STALE_MEMBER_NAME,
    NO_FREED_OBJECT,
    NO_FREED_METADATA,
    NO_CALL_OF_OLD_METHOD,
    WALK_COMPLETE,
    WALK_SOUND,
    WALK_ATTRIBUTED,
    NO_WALK_IN_TRANSITION,
    HEADERS_INTACT,
    HEADERS_READABLE,
    HANDSHAKE_EXCLUSIVE,
];
