//! How many addresses each method has in the code cache.

use super::NmethodId;
use crate::hotspot::Plan;
use crate::kernel::Op;
use crate::workload::{MethodId, Names, Workload};
use vmrace_sim::ModelBuilder;

/// The most addresses that all methods have together.
const ADDRESSES: usize = 100_000;
/// The addresses of a method that is compiled again and again in a `forever`.
const ENDLESS_POOL: usize = 256;

/// Whether an operation may cost a method one more body.
type Compiles = fn(&Op, MethodId, &Names) -> bool;

#[derive(Default)]
pub struct CodeSpace {
    compiles: Vec<Compiles>,
    spares: Vec<Compiles>,
}

/// Makes room for one more body of a method each time that an operation runs which `compiles` it,
/// or makes its next call do so.
pub fn reserve_bodies(plan: &mut Plan, compiles: fn(&Op, MethodId, &Names) -> bool) {
    let mut space = plan.take::<CodeSpace>();
    space.compiles.push(compiles);
    plan.provide(space);
}

/// Makes room for a second body too, for an operation whose body may be invalidated later.
pub fn reserve_spare_bodies(plan: &mut Plan, compiles: fn(&Op, MethodId, &Names) -> bool) {
    let mut space = plan.take::<CodeSpace>();
    space.compiles.push(compiles);
    space.spares.push(compiles);
    plan.provide(space);
}

impl CodeSpace {
    /// The addresses of each method.
    pub fn name_addresses(
        &self,
        workload: &Workload<Op>,
        model: &mut ModelBuilder,
    ) -> Vec<Vec<NmethodId>> {
        let pool = |method| {
            let (name, size) = (workload.names().name(method), self.size(workload, method));
            (1..=size).map(|n| model.id(format!("{name}#{n}"))).collect()
        };
        workload.names().all::<MethodId>().map(pool).collect()
    }

    /// How many bodies of `method` can exist at once.
    fn size(&self, workload: &Workload<Op>, method: MethodId) -> usize {
        let names = workload.names();
        let most =
            |any: &[Compiles]| workload.most_runs(|op| any.iter().any(|it| it(op, method, names)));
        let needed = Option::zip(most(&self.compiles), most(&self.spares))
            .map_or(ENDLESS_POOL, |(bodies, spares)| 1 + bodies + spares);
        needed.min(ADDRESSES / names.count::<MethodId>())
    }
}
