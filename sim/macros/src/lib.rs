//! The `#[value]` attribute. Use it through `vmrace` or `vmrace-sim`.

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Fields, parse_macro_input, parse_quote};

/// Lets an enum or struct be stored in a cell, answered by a step or carried round a loop.
///
/// It derives `Clone`, `PartialEq`, `Eq`, `Hash` and `Debug` itself, so that equality cannot leave
/// out a field and thereby merge two different states. Derive `Copy`, `Default` or `Ord` beside it.
#[proc_macro_attribute]
pub fn value(_arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as DeriveInput);
    let sim = path_to_sim();
    let arms: Vec<Tokens> = match &item.data {
        Data::Struct(data) => vec![rename_fields(&sim, &quote!(Self), &data.fields)],
        Data::Enum(data) => (data.variants.iter())
            .map(|variant| {
                let name = &variant.ident;
                rename_fields(&sim, &quote!(Self::#name), &variant.fields)
            })
            .collect(),
        Data::Union(_) => return quote!(compile_error!("a union cannot be a value");).into(),
    };
    let mut generics = item.generics.clone();
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(#sim::Value));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let name = &item.ident;
    quote! {
        #[derive(Clone, PartialEq, Eq, Hash, Debug)]
        #item

        impl #parameters #sim::private::Structural for #name #arguments #bounds {
            fn rename(&mut self, _renamer: &mut #sim::private::Renamer<'_>) {
                match *self { #(#arms)* }
            }
        }
    }
    .into()
}

fn rename_fields(sim: &Tokens, constructor: &Tokens, fields: &Fields) -> Tokens {
    let members = fields.members();
    let bindings: Vec<_> = (0..fields.len()).map(|n| format_ident!("field{n}")).collect();
    quote! {
        #constructor { #(#members: ref mut #bindings),* } => {
            #(#sim::private::Structural::rename(#bindings, _renamer);)*
        }
    }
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
