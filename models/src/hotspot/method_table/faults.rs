//! Faults that upstream never had. Each shows what a part of the protocol is for.

use super::{MethodTable, Table};
use crate::hotspot::Vm;
use crate::hotspot::core::Method;
use crate::kernel::slot;
use vmrace_sim::Tx;

pub struct NoAdjustment(pub Box<dyn MethodTable>);

#[slot(or = self.0)]
impl MethodTable for NoAdjustment {
    fn adjust(&self, tx: &mut Tx, vm: &Vm, new: Method) {
        let bucket = vm.get::<Table>().buckets.at(new.id);
        tx.omit(|_| vec![(bucket, format!("does not point the resolved method at {new}"))]);
    }
}

pub struct NoRecheck(pub Box<dyn MethodTable>);

#[slot(or = self.0)]
impl MethodTable for NoRecheck {
    fn recheck(&self, _: &mut Tx, _: &Vm, looked_up: Method) -> Method {
        looked_up
    }
}
