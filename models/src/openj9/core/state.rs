//! The state word of a continuation, through which carriers and collectors agree on its stack.

use super::VmThreadId;
use vmrace_sim::value;

/// `Continuation.state`.
#[value]
#[derive(Copy)]
pub struct State {
    /// How far it has come.
    pub life: Life,
    /// Who has it.
    pub mount: Mount,
    /// Who scans it.
    pub scans: Scans,
}

/// The STARTED and FINISHED bits.
#[value]
#[derive(Copy)]
pub enum Life {
    /// It has never run.
    New,
    /// It has frames.
    Started,
    /// Its body has returned.
    Finished,
}

/// The carrier id and the PENDING bit.
#[value]
#[derive(Copy)]
pub enum Mount {
    /// No carrier has it.
    Unmounted,
    /// This carrier wants it, and scans may still begin.
    Pending(VmThreadId),
    /// This carrier has it, and collectors leave it alone.
    Mounted(VmThreadId),
}

/// Which concurrent collector a scan works for.
#[value]
#[derive(Copy)]
pub enum ScanBit {
    /// The scavenger.
    Local,
    /// The marker.
    Global,
}

/// The scan bits that are set.
#[value]
#[derive(Copy)]
pub enum Scans {
    /// Neither.
    None,
    /// One.
    Only(ScanBit),
    /// Both.
    Both,
}

/// Who scans a stack while mutators run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scanner {
    /// A thread of the collector with this bit.
    Collector(ScanBit),
    /// A carrier in its pre-mount barrier, on behalf of the scavenger.
    Mounter,
}

impl Scanner {
    /// The bit that it claims.
    pub fn bit(self) -> ScanBit {
        match self {
            Self::Collector(bit) => bit,
            Self::Mounter => ScanBit::Local,
        }
    }
}

impl ScanBit {
    /// The bit of the other collector.
    pub fn other(self) -> Self {
        match self {
            Self::Local => Self::Global,
            Self::Global => Self::Local,
        }
    }
}

impl State {
    /// The word of a continuation that has never been mounted.
    pub const NEW: Self = Self { life: Life::New, mount: Mount::Unmounted, scans: Scans::None };

    /// Whether it has started and not finished.
    pub fn is_active(self) -> bool {
        self.life == Life::Started
    }

    /// Whether it has a carrier, and is not pending.
    pub fn is_fully_mounted(self) -> bool {
        matches!(self.mount, Mount::Mounted(_))
    }

    /// The rule of a pause: the stack of a mounted continuation is a root instead.
    pub fn needs_scan(self) -> bool {
        self.is_active() && !self.is_fully_mounted()
    }

    /// The carrier that has it or wants it.
    pub fn carrier(self) -> Option<VmThreadId> {
        match self.mount {
            Mount::Unmounted => None,
            Mount::Pending(carrier) | Mount::Mounted(carrier) => Some(carrier),
        }
    }

    /// Whether any scan bit is set.
    pub fn is_scanned(self) -> bool {
        self.scans != Scans::None
    }

    /// Whether `bit` is set.
    pub fn is_scanned_by(self, bit: ScanBit) -> bool {
        self.scans == Scans::Both || self.scans == Scans::Only(bit)
    }

    /// The word with other STARTED and FINISHED bits.
    pub fn with_life(self, life: Life) -> Self {
        Self { life, ..self }
    }

    /// The word with another carrier id and PENDING bit.
    pub fn with_mount(self, mount: Mount) -> Self {
        Self { mount, ..self }
    }

    /// The word with `bit` set.
    pub fn with_scan(self, bit: ScanBit) -> Self {
        let shared = self.is_scanned_by(bit.other());
        let scans = if shared { Scans::Both } else { Scans::Only(bit) };
        Self { scans, ..self }
    }

    /// The word with `bit` clear.
    pub fn without_scan(self, bit: ScanBit) -> Self {
        let other = bit.other();
        let shared = self.is_scanned_by(other);
        let scans = if shared { Scans::Only(other) } else { Scans::None };
        Self { scans, ..self }
    }
}
