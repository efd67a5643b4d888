//! Getting condemned nmethods out of every thread's reach, and freeing them
//! (`gc/z/zUnload.cpp`, `gc/z/zBarrierSetNMethod.cpp`).

mod faults;
mod today;

use crate::hotspot::core::NmethodId;
use crate::hotspot::{Assembly, HotSpot, Running, Spec, Vm};
use crate::kernel::{Module, slot};
use crate::protocol;
use crate::runtime::InputError;
use vmrace_sim::{Actor, StepResult, Tx, View};

protocol! {
    /// How ZGC and Shenandoah keep threads out of the code that they unload concurrently.
    pub enum Unloading for "unloading", today Guarded {
        /// The entry barrier refuses condemned code, and a handshake precedes the purge.
        Guarded = "unlink-handshake-purge",
        /// The entry barrier admits condemned code.
        NoRefusal = "invented-no-refusal",
        /// The purge follows the unlink at once.
        NoHandshake = "invented-no-handshake",
    }
}

/// How code is unloaded.
#[slot("unloading")]
pub trait CodeUnloader {
    /// Condemns, unlinks and purges while the world is stopped.
    fn unload_in_pause(&self, tx: &mut Tx, vm: &Vm) -> StepResult;

    /// Unlinks and purges `condemned` while threads run.
    async fn unload_concurrently(&self, me: &mut Actor, on: Running<'_>, condemned: &[NmethodId]);

    /// What stands between the last unlink and the purge.
    async fn handshake(&self, me: &mut Actor, on: Running<'_>);

    /// Whether the entry barrier of a condemned nmethod turns a call away.
    fn refuses_entry(&self, view: &View, vm: &Vm, condemned: NmethodId) -> bool;
}

/// The module that provides [`CodeUnloader`].
pub struct UnloadingModule;

impl Module<HotSpot> for UnloadingModule {
    fn describe(&self, spec: &mut Spec) {
        spec.protocol::<Unloading>().provides::<dyn CodeUnloader>().sees_inside([]);
    }

    fn install(&self, vm: &mut Assembly) -> Result<(), InputError> {
        vm.provide::<dyn CodeUnloader>(Box::new(today::Today));
        let revise: fn(Box<dyn CodeUnloader>) -> Box<dyn CodeUnloader> = match vm.revision().peek()
        {
            Unloading::Guarded => return Ok(()),
            Unloading::NoRefusal => |today| Box::new(faults::NoRefusal(today)),
            Unloading::NoHandshake => |today| Box::new(faults::NoHandshake(today)),
        };
        vm.replace(|_, today| revise(today));
        Ok(())
    }
}
