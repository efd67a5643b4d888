//! The `#[value]` attribute. Use it through `vmrace` or `vmrace-sim`.

mod readable;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields, Ident, parse_macro_input, parse_quote};

mod keyword {
    syn::custom_keyword!(display);
}

/// Lets an enum or struct be stored in a cell, answered by a step or carried round a loop.
///
/// It derives `Clone`, `PartialEq`, `Eq`, `Hash` and `Debug` itself, so that equality cannot leave
/// out a field and thereby merge two different states. Derive `Copy`, `Default` or `Ord` beside it.
///
/// Traces print a variant as `IN_NATIVE` or `PENDING(carrier-1)`, and a struct as its fields that
/// are not null. With `#[value(display)]` they use the type's own `Display`.
#[proc_macro_attribute]
pub fn value(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let displays = parse_macro_input!(arguments as Option<keyword::display>).is_some();
    let item = parse_macro_input!(item as DeriveInput);
    let sim = path_to_sim();
    let name = &item.ident;
    let shapes: Vec<Shape<'_>> = match &item.data {
        Data::Struct(data) => vec![Shape { name, fields: &data.fields, is_variant: false }],
        Data::Enum(data) => (data.variants.iter())
            .map(|it| Shape { name: &it.ident, fields: &it.fields, is_variant: true })
            .collect(),
        Data::Union(_) => return quote!(compile_error!("a union cannot be a value");).into(),
    };
    let renames = shapes.iter().map(|shape| rename_fields(&sim, shape));
    let readable = readable::methods(&sim, &shapes, displays);
    let mut generics = item.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#sim::Value));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        #[derive(Clone, PartialEq, Eq, Hash, Debug)]
        #item

        impl #parameters #sim::private::Structural for #name #arguments #bounds {
            fn rename(&mut self, _renamer: &mut #sim::private::Renamer<'_>) {
                match *self { #(#renames)* }
            }
        }

        impl #parameters #sim::private::Readable for #name #arguments #bounds {
            #readable
        }
    }
    .into()
}

/// A struct, or one variant of an enum.
struct Shape<'a> {
    name: &'a Ident,
    fields: &'a Fields,
    is_variant: bool,
}

impl Shape<'_> {
    /// A variable for each field.
    fn bindings(&self) -> Vec<Ident> {
        (0..self.fields.len()).map(|n| format_ident!("field{n}")).collect()
    }

    /// Matches it, and binds its fields by `mode`.
    fn pattern(&self, mode: &Tokens) -> Tokens {
        let (name, members, bindings) = (self.name, self.fields.members(), self.bindings());
        let constructor = if self.is_variant { quote!(Self::#name) } else { quote!(Self) };
        quote!(#constructor { #(#members: #mode #bindings),* })
    }
}

fn rename_fields(sim: &Tokens, shape: &Shape<'_>) -> Tokens {
    let (pattern, bindings) = (shape.pattern(&quote!(ref mut)), shape.bindings());
    quote!(#pattern => { #(#sim::private::Structural::rename(#bindings, _renamer);)* })
}

/// The project's own crates depend on `vmrace-sim`; a user's crate needs only `vmrace`.
fn path_to_sim() -> Tokens {
    let named = |found, own: &str| match found {
        FoundCrate::Name(name) => format_ident!("{name}"),
        FoundCrate::Itself => format_ident!("{own}"),
    };
    if let Ok(found) = crate_name("vmrace-sim") {
        let sim = named(found, "vmrace_sim");
        return quote!(::#sim);
    }
    let vmrace = named(crate_name("vmrace").unwrap_or(FoundCrate::Itself), "vmrace");
    quote!(::#vmrace::sim)
}
