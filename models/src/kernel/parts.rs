//! What modules provide, found by its type.

use std::any::{Any, TypeId, type_name};

/// Each is a `Box<T>`, so that `T` can be a trait object.
#[derive(Default)]
pub(super) struct Parts(Vec<(TypeId, Box<dyn Any + Send + Sync>)>);

impl Parts {
    #[track_caller]
    pub fn add<T: ?Sized + Send + Sync + 'static>(&mut self, part: Box<T>) {
        assert!(self.position::<T>().is_none(), "`{}` is provided twice", type_name::<T>());
        self.0.push((TypeId::of::<T>(), Box::new(part)));
    }

    pub fn find<T: ?Sized + 'static>(&self) -> Option<&T> {
        self.0[self.position::<T>()?].1.downcast_ref::<Box<T>>().map(|part| &**part)
    }

    #[track_caller]
    pub fn get<T: ?Sized + 'static>(&self) -> &T {
        let Some(part) = self.find() else { missing(type_name::<T>()) };
        part
    }

    #[track_caller]
    pub fn take<T: ?Sized + 'static>(&mut self) -> Box<T> {
        let Some(position) = self.position::<T>() else { missing(type_name::<T>()) };
        *self.0.remove(position).1.downcast().expect("a part is filed under its own type")
    }

    fn position<T: ?Sized + 'static>(&self) -> Option<usize> {
        self.0.iter().position(|(known, _)| *known == TypeId::of::<T>())
    }
}

#[track_caller]
fn missing(name: &str) -> ! {
    panic!("no module has provided `{name}`: say `spec.needs::<…>()` in `describe`")
}
