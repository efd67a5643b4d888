//! The state word of a continuation, through which carriers and collectors agree on its stack.

use vmrace_sim::value;

use crate::openj9::VmThreadId;

#[value]
#[derive(Copy)]
pub struct State {
    pub life: Life,
    pub mount: Mount,
    pub scans: Scans,
}

/// The STARTED and FINISHED bits.
#[value]
#[derive(Copy)]
pub enum Life {
    New,
    Started,
    Finished,
}

/// The carrier id and the PENDING bit.
#[value]
#[derive(Copy)]
pub enum Mount {
    Unmounted,
    Pending(VmThreadId),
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
    None,
    Only(ScanBit),
    Both,
}

impl ScanBit {
    pub fn other(self) -> Self {
        match self {
            Self::Local => Self::Global,
            Self::Global => Self::Local,
        }
    }
}

impl State {
    pub const NEW: Self = Self { life: Life::New, mount: Mount::Unmounted, scans: Scans::None };

    pub fn is_active(self) -> bool {
        self.life == Life::Started
    }

    pub fn is_fully_mounted(self) -> bool {
        matches!(self.mount, Mount::Mounted(_))
    }

    /// The rule of a pause: the stack of a mounted continuation is a root instead.
    pub fn needs_scan(self) -> bool {
        self.is_active() && !self.is_fully_mounted()
    }

    pub fn carrier(self) -> Option<VmThreadId> {
        match self.mount {
            Mount::Unmounted => None,
            Mount::Pending(carrier) | Mount::Mounted(carrier) => Some(carrier),
        }
    }

    pub fn is_scanned(self) -> bool {
        self.scans != Scans::None
    }

    pub fn is_scanned_by(self, bit: ScanBit) -> bool {
        self.scans == Scans::Both || self.scans == Scans::Only(bit)
    }

    pub fn with_life(self, life: Life) -> Self {
        Self { life, ..self }
    }

    pub fn with_mount(self, mount: Mount) -> Self {
        Self { mount, ..self }
    }

    pub fn with_scan(self, bit: ScanBit) -> Self {
        let shared = self.is_scanned_by(bit.other());
        let scans = if shared { Scans::Both } else { Scans::Only(bit) };
        Self { scans, ..self }
    }

    pub fn without_scan(self, bit: ScanBit) -> Self {
        let other = bit.other();
        let shared = self.is_scanned_by(other);
        let scans = if shared { Scans::Only(other) } else { Scans::None };
        Self { scans, ..self }
    }
}
