//! The loaders' class tables, as a marker without VM access sees them during a redefinition.
//!
//! Upstream: `internalCreateRAMClassDone` in `runtime/vm/createramclass.cpp`, and
//! `scanClassLoaderObject` in `runtime/gc_vlhgc/GlobalMarkingScheme.cpp`.

use super::{CLASS_HAS_OBJECT, ClassObject};
use crate::kernel::{Assembly, Op, Running};
use crate::openj9::core::OpenJ9;
use crate::runtime::Chosen;
use crate::workload::{ClassId, Operation, ThreadKind};
use vmrace_sim::{Actor, Cells, Witness, ensure, say};

pub struct MarkLoaders;

impl MarkLoaders {
    pub fn operation() -> Operation<Self> {
        let description = "Scan the loaders' classes without VM access, as balanced's marker does.";
        Operation::new("mark loaders", description, |_| Ok(Self)).only(&[ThreadKind::Platform])
    }
}

/// An insertion and a scan each hold `classTableMutex` throughout, and so are one step.
#[derive(Clone, Copy)]
pub struct ClassTables {
    revision: Chosen<ClassObject>,
    /// Whether the `J9Class` that the table has for each class has its `classObject`.
    has_object: Cells<ClassId, bool>,
    class_has_object: vmrace_sim::Property,
    marked_in_pause: Witness,
}

impl ClassTables {
    /// Nobody else can see a table change.
    pub fn if_marked(vm: &mut Assembly<OpenJ9>) -> Option<Self> {
        vm.workload.uses(Op::is::<MarkLoaders>).then(|| {
            let tables = Self {
                revision: vm.revision(),
                has_object: vm.model.cells("has classObject", |_| true),
                class_has_object: vm.property(CLASS_HAS_OBJECT),
                marked_in_pause: vm.model.witness("loaders-marked-during-pause"),
            };
            vm.perform(async move |me, on, _: &MarkLoaders| tables.mark(me, on).await);
            tables
        })
    }

    /// `recreateRAMClasses`.
    pub async fn insert_new_version(self, me: &mut Actor, class: ClassId) {
        me.atomic("inserts a class", |tx| {
            say!(tx, "puts a new J9Class of {class} in its loader's table");
            let has_object = self.revision.get(tx) == ClassObject::BeforeInsertion;
            tx.set(self.has_object.at(class), has_object);
            Ok(())
        })
        .await;
        if self.revision.peek() == ClassObject::AfterInsertion {
            // `copyPreservedValues`.
            self.has_object.at(class).store(me, true).await;
        }
    }

    async fn mark(self, me: &mut Actor, on: Running<'_, OpenJ9>) {
        me.atomic("scans the loaders' class tables, without VM access", |tx| {
            if on.vm.access.is_world_stopped(tx) {
                tx.reach(self.marked_in_pause);
            }
            for class in self.has_object.ids() {
                let has_object = tx.get(self.has_object.at(class));
                ensure!(tx, self.class_has_object, has_object, "{class} has a null classObject");
            }
            Ok(())
        })
        .await;
    }
}
