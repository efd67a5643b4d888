//! How a `#[value]` is put into words.

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream as Tokens;
use quote::quote;
use syn::Member;

use crate::Shape;

/// The methods of `Readable`. With `displays`, the type's own `Display` writes it.
pub fn methods(sim: &Tokens, shapes: &[Shape<'_>], displays: bool) -> Tokens {
    let patterns: Vec<_> = shapes.iter().map(|shape| shape.pattern(&quote!(ref))).collect();
    let writes = shapes.iter().map(|shape| write(sim, shape));
    let write = if displays {
        quote!(::std::fmt::Display::fmt(self, _f))
    } else {
        quote!(match *self { #(#patterns => #writes,)* })
    };
    let parts = shapes.iter().map(|shape| parts(sim, shape));
    let change = match shapes {
        [shape] if !shape.is_variant && !displays => Some(change_from(sim, shape)),
        _ => None,
    };
    quote! {
        fn write(&self, _f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
            #write
        }

        fn parts(&self) -> (&'static str, ::std::vec::Vec<(&'static str, ::std::string::String)>) {
            match *self { #(#patterns => #parts,)* }
        }

        #change
    }
}

/// A variant reads as a C or Java constant would. A struct goes by its fields alone.
fn write(sim: &Tokens, shape: &Shape<'_>) -> Tokens {
    let (bindings, names) = (shape.bindings(), names(shape));
    let constant = shape.name.to_string().to_shouty_snake_case();
    let prefix = if shape.is_variant { constant.as_str() } else { "" };
    match shape.fields.members().next() {
        None => quote!(_f.write_str(#constant)),
        Some(Member::Named(_)) => quote!({
            _f.write_str(#prefix)?;
            #sim::private::write_fields(_f, &[#(#sim::private::field(#names, #bindings)),*])
        }),
        Some(Member::Unnamed(_)) => {
            let items = vec!["{}"; bindings.len()].join(", ");
            let is_wrapper = !shape.is_variant && bindings.len() == 1;
            let format = if is_wrapper { items } else { format!("{prefix}({items})") };
            quote!(::std::write!(_f, #format, #(#sim::readable(#bindings)),*))
        }
    }
}

fn parts(sim: &Tokens, shape: &Shape<'_>) -> Tokens {
    let (name, bindings, names) = (shape.name.to_string(), shape.bindings(), names(shape));
    quote!((#name, ::std::vec![#((#names, #sim::readable(#bindings).to_string())),*]))
}

fn change_from(sim: &Tokens, shape: &Shape<'_>) -> Tokens {
    let members: Vec<Member> = shape.fields.members().collect();
    let names = match members[..] {
        [Member::Unnamed(_)] => vec![String::new()],
        _ => names(shape),
    };
    let count = members.len();
    quote! {
        fn change_from(&self, _old: &Self) -> ::std::string::String {
            let changes: [::std::option::Option<::std::string::String>; #count] =
                [#(#sim::private::field_change(#names, &_old.#members, &self.#members)),*];
            changes.into_iter().flatten().collect::<::std::vec::Vec<_>>().join(", ")
        }
    }
}

fn names(shape: &Shape<'_>) -> Vec<String> {
    shape.fields.members().map(|member| quote!(#member).to_string()).collect()
}
