//! What the VM claims about classes. The module that owns the state declares each one.

use crate::runtime::Property;

pub const NO_STALE_MEMBER_NAME: Property = Property::new(
    "no-stale-member-name",
    "Outside pauses, every reachable handle names the newest version of its method.",
);
pub const NO_CALL_OF_OLD_METHOD: Property = Property::new(
    "no-call-of-old-method",
    "A call that starts after a redefinition runs the new version.",
);
pub const NO_UNLOADED_CLASS: Property = Property::new(
    "no-unloaded-class",
    "No frame, on any stack, and no reachable handle belongs to a class that has been unloaded.",
);
pub const NO_FREED_METHOD: Property = Property::new(
    "no-freed-method",
    "A redefinition touches no freed MemberName, and follows no vmtarget into an unloaded class.",
);
pub const LISTS_KEEP_NOTHING_ALIVE: Property = Property::new(
    "lists-keep-nothing-alive",
    "A MemberName survives a one-pause global collection only for a handle or for the finalizer.",
);
pub const DEAD_NODES_BOUNDED: Property = Property::new(
    "dead-nodes-bounded",
    "A class's list has at most twice as many dead nodes as it has ever had live ones at once.",
);
pub const COMPILATION_IS_CONSISTENT: Property = Property::new(
    "compilation-is-consistent",
    "A `compile` that reads or installs anything does so while its class is as it first saw it.",
);
pub const MAP_HIT_IS_FRESH: Property = Property::new(
    "map-hit-is-fresh",
    "A hit in the map cache equals the map that the walk would have computed.",
);
pub const MAP_TABLE_IS_INTACT: Property = Property::new(
    "map-table-is-intact",
    "No walk uses a map table that has been freed, or that another thread is changing.",
);
pub const NO_LEAKED_MAP_TABLE: Property =
    Property::new("no-leaked-map-table", "A loader that has been freed has no map table.");

pub const PROPERTIES: &[Property] = &[
    NO_STALE_MEMBER_NAME,
    NO_CALL_OF_OLD_METHOD,
    NO_UNLOADED_CLASS,
    NO_FREED_METHOD,
    LISTS_KEEP_NOTHING_ALIVE,
    DEAD_NODES_BOUNDED,
    COMPILATION_IS_CONSISTENT,
    MAP_HIT_IS_FRESH,
    MAP_TABLE_IS_INTACT,
    NO_LEAKED_MAP_TABLE,
];
