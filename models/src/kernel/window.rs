//! Stretches that are one step until somebody can see inside them.

/// A named stretch of a protocol, such as a mount, that is one step unless it is open.
///
/// Steps that nobody can tell apart only multiply states. So the protocol that owns the stretch
/// asks [`Vm::is_open`](super::Vm::is_open), and each module says which windows it
/// [sees inside](super::Spec::sees_inside). One that says nothing opens all of them: forgetting
/// costs states, and hides no bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window(&'static str);

impl Window {
    /// The mounts and unmounts of virtual threads.
    pub const MOUNT: Self = Self::new("mount");
    /// The phases of a pause, which only threads without VM access can run between.
    pub const PAUSE: Self = Self::new("pause");
    /// The stretches in which only a local variable may refer to a sleeping virtual thread.
    pub const THREAD_REFERENCES: Self = Self::new("thread references");

    /// A window of a JVM's or a module's own.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }
}

/// Some windows, or all that there are.
#[derive(Clone)]
pub(super) enum Windows {
    All,
    Only(Vec<Window>),
}

impl Windows {
    pub fn add(&mut self, more: &Self) {
        match (&mut *self, more) {
            (Self::Only(own), Self::Only(more)) => own.extend(more),
            _ => *self = Self::All,
        }
    }

    pub fn contains(&self, window: Window) -> bool {
        match self {
            Self::All => true,
            Self::Only(windows) => windows.contains(&window),
        }
    }
}
