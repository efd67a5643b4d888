//! The things that scripts bring into being by naming them.

use super::limits;
use crate::runtime::InputError;
use std::any::TypeId;
use vmrace_sim::{Id, ModelBuilder, id};

id!(
    /// A class: the `A` of `A.m`.
    pub ClassId
);
id!(
    /// A method, such as `A.m`.
    pub MethodId
);
id!(
    /// A flag that `signal` sets and `await` waits for.
    pub SignalId
);
id!(
    /// A script's name for a handle. Each thread that runs the script has its own handle under
    /// that name, at [`Script::slot`](super::Script::slot).
    pub HandleId
);
id!(
    /// A thread of any kind.
    pub ThreadId
);
id!(
    /// A `[[threads]]` table.
    pub GroupId
);

/// A table of names for each type of id, numbered in order of first mention.
#[derive(Clone, Default)]
pub struct Names {
    tables: Vec<Table>,
    class_of_method: Vec<ClassId>,
}

#[derive(Clone)]
struct Table {
    id_type: TypeId,
    names: Vec<String>,
    declare: fn(&mut ModelBuilder, &[String]),
}

impl Names {
    /// Every id of type `I`, such as `names.all::<MethodId>()`.
    pub fn all<I: Id>(&self) -> impl ExactSizeIterator<Item = I> + Clone + use<I> {
        (0..self.count::<I>()).map(I::new)
    }

    /// How many ids of type `I` there are.
    pub fn count<I: Id>(&self) -> usize {
        self.of::<I>().len()
    }

    /// What the scripts call `id`.
    pub fn name<I: Id>(&self, id: I) -> &str {
        &self.of::<I>()[id.index()]
    }

    /// The id that the scripts call `name`.
    pub fn find<I: Id>(&self, name: &str) -> Option<I> {
        let index = self.of::<I>().iter().position(|known| known == name);
        index.map(I::new)
    }

    /// The class that declares `method`.
    pub fn class_of(&self, method: MethodId) -> ClassId {
        self.class_of_method[method.index()]
    }

    /// The methods of `class` that the scripts name.
    pub fn methods_of(&self, class: ClassId) -> impl Iterator<Item = MethodId> {
        (self.all()).filter(move |&method| self.class_of(method) == class)
    }

    pub(super) fn of<I: Id>(&self) -> &[String] {
        let table = (self.tables.iter()).find(|table| table.id_type == TypeId::of::<I>());
        table.map_or(&[], |table| &table.names)
    }

    /// The next id, even if another has the same name.
    pub(super) fn push<I: Id>(&mut self, name: String) -> I {
        let id_type = TypeId::of::<I>();
        let known = (self.tables.iter()).position(|table| table.id_type == id_type);
        let table = known.unwrap_or_else(|| {
            self.tables.push(Table { id_type, names: Vec::new(), declare: declare_table::<I> });
            self.tables.len() - 1
        });
        let names = &mut self.tables[table].names;
        names.push(name);
        I::new(names.len() - 1)
    }

    /// The id called `name`, which is new if this is its first mention.
    pub(super) fn intern<I: Id>(&mut self, name: &str) -> Result<I, InputError> {
        if let Some(id) = self.find(name) {
            return Ok(id);
        }
        check_new_name(name, self.of::<I>())?;
        Ok(self.push(name.to_owned()))
    }

    pub(super) fn intern_method(&mut self, name: &str) -> Result<MethodId, InputError> {
        let Some((class, _)) = (name.rsplit_once('.'))
            .filter(|(class, method)| !class.is_empty() && !method.is_empty())
        else {
            let error = InputError::new(format!("`{name}` is not a method"));
            return Err(error.help("write its class too, as in `A.m`"));
        };
        let class = self.intern(class)?;
        let method: MethodId = self.intern(name)?;
        if method.index() == self.class_of_method.len() {
            self.class_of_method.push(class);
        }
        Ok(method)
    }

    /// Tells the model every name, so that traces print ids by name.
    pub(super) fn declare(&self, model: &mut ModelBuilder) {
        for table in &self.tables {
            (table.declare)(model, &table.names);
        }
    }
}

fn declare_table<I: Id>(model: &mut ModelBuilder, names: &[String]) {
    for (index, name) in names.iter().enumerate() {
        let id: I = model.id(name.as_str());
        assert_eq!(id.index(), index, "compile the workload before adding ids of its types");
    }
}

/// Refuses a name that is more likely a slip than a new thing. Since naming creates, a slip would
/// otherwise go unnoticed, and could turn a race into a pass.
pub(super) fn check_new_name(name: &str, known: &[String]) -> Result<(), InputError> {
    let allowed = |c: char| c.is_alphanumeric() || "_-$./<>".contains(c);
    if name.is_empty() || !name.chars().all(allowed) {
        let error = InputError::new(format!("`{name}` is not a name"));
        return Err(error.help("use letters, digits and `_-$./<>`, and one operation per string"));
    }
    if name.chars().count() > limits::NAME_LENGTH {
        let limit = limits::NAME_LENGTH;
        return Err(InputError::new(format!("a name is longer than {limit} characters")));
    }
    if let Some(twin) = known.iter().find(|known| known.eq_ignore_ascii_case(name)) {
        let error = InputError::new(format!("`{name}` and `{twin}` differ only in letter case"));
        return Err(error.help("spell them alike, or give one another name"));
    }
    if known.len() >= limits::NAMES {
        let limit = limits::NAMES;
        return Err(InputError::new(format!(
            "`{name}` is past the limit of {limit} names of a kind"
        )));
    }
    Ok(())
}
