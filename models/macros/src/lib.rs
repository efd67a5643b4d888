//! `#[slot]`: a trait that can be an object although its functions are `async`, and of which an
//! implementation can leave functions to another.

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream as Tokens, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{
    Block, Error, FnArg, ImplItem, Item, ItemImpl, ItemTrait, LitStr, MetaNameValue, Pat, Result,
    ReturnType, Signature, TraitItem, TraitItemFn, Type, parse_macro_input, parse_quote, parse2,
};

/// See `vmrace::models::kernel::slot`.
#[proc_macro_attribute]
pub fn slot(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = match parse_macro_input!(item) {
        Item::Trait(item) => declare(&path_to_models(), &parse_macro_input!(arguments), item),
        Item::Impl(item) => implement(&path_to_models(), arguments.into(), item),
        other => Err(Error::new_spanned(other, "`#[slot]` is for a trait or its implementation")),
    };
    expanded.unwrap_or_else(Error::into_compile_error).into()
}

/// The project's own crates depend on `vmrace-models`; a user's crate needs only `vmrace`.
fn path_to_models() -> Tokens {
    match (crate_name("vmrace-models"), crate_name("vmrace")) {
        (Ok(FoundCrate::Itself), _) => quote!(::vmrace_models),
        (Ok(FoundCrate::Name(name)), _) => format_ident!("{name}").into_token_stream(),
        (_, Ok(FoundCrate::Name(name))) => {
            let vmrace = format_ident!("{name}");
            quote!(::#vmrace::models)
        }
        _ => quote!(::vmrace::models),
    }
}

fn declare(models: &Tokens, key: &LitStr, mut item: ItemTrait) -> Result<Tokens> {
    let (name, generics) = (item.ident.clone(), item.generics.clone());
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let mut watching = Vec::new();
    for member in &mut item.items {
        if let TraitItem::Fn(function) = member {
            leave_to_rest(models, &name.to_string(), function)?;
            watching.push(watch(&function.sig)?);
        }
    }
    item.colon_token.get_or_insert_default();
    item.supertraits.push(parse_quote!(Send));
    item.supertraits.push(parse_quote!(Sync));
    item.items.push(parse_quote! {
        #[doc(hidden)]
        fn __rest(&self) -> Option<&dyn #name #arguments> { None }
    });
    item.items.push(parse_quote! {
        #[doc(hidden)]
        fn __written(&self) -> Option<&'static [&'static str]> { None }
    });
    let (kernel, object) = (quote!(#models::kernel), quote!(dyn #name #arguments));
    Ok(quote! {
        #item

        impl #parameters #name #arguments for #kernel::Watched<#object> #bounds {
            #(#watching)*
        }

        impl #parameters #kernel::Slot for #object #bounds {
            const KEY: &'static str = #key;

            fn watched(replacement: Box<Self>, model: &mut #kernel::Builder) -> Box<Self> {
                Box::new(#kernel::Watched::new(replacement.__written(), replacement, model))
            }
        }
    })
}

/// A function that records its use, if it can, and hands the call on.
fn watch(signature: &Signature) -> Result<Tokens> {
    let (name, arguments) = (&signature.ident, argument_names(signature)?);
    let record = stepper(signature).map(|stepper| {
        quote!(if let Some(piece) = self.piece(stringify!(#name)) { #stepper.uses(piece); })
    });
    Ok(quote!(#signature { #record self.inner.#name(#(#arguments),*) }))
}

/// The argument through which a function can record a use: its `Actor`, `Tx` or `View`.
fn stepper(signature: &Signature) -> Option<&Pat> {
    signature.inputs.iter().find_map(|input| {
        let FnArg::Typed(typed) = input else { return None };
        let Type::Reference(reference) = &*typed.ty else { return None };
        let Type::Path(referent) = &*reference.elem else { return None };
        let name = &referent.path.segments.last()?.ident;
        (name == "Actor" || name == "Tx" || name == "View").then_some(&*typed.pat)
    })
}

/// Gives `function` a default that calls the rest, if there is one.
fn leave_to_rest(models: &Tokens, owner: &str, function: &mut TraitItemFn) -> Result<()> {
    let (name, arguments) = (function.sig.ident.clone(), argument_names(&function.sig)?);
    let otherwise = match function.default.take() {
        Some(body) => boxed(&function.sig, &body),
        None => {
            let message = format!(
                "an implementation of `{owner}` lacks `{name}`: write it, or leave it to another \
                 with `#[slot(or = …)]`"
            );
            quote!(panic!(#message))
        }
    };
    function.default = Some(parse_quote!({
        if let Some(rest) = self.__rest() {
            return rest.#name(#(#arguments),*);
        }
        #otherwise
    }));
    function.semi_token = None;
    answer_steps(models, &mut function.sig)
}

fn implement(models: &Tokens, arguments: Tokens, mut item: ItemImpl) -> Result<Tokens> {
    for member in &mut item.items {
        if let ImplItem::Fn(function) = member
            && function.sig.asyncness.is_some()
        {
            let body = boxed(&function.sig, &function.block);
            function.block = parse_quote!({ #body });
            answer_steps(models, &mut function.sig)?;
        }
    }
    if !arguments.is_empty() {
        item.items.extend(list_written(&item));
        let MetaNameValue { path, value: rest, .. } = parse2(arguments)?;
        let Some((slot, _)) = item.trait_.clone().filter(|_| path.is_ident("or")) else {
            return Err(Error::new_spanned(
                path,
                "write `#[slot(or = self.field)] impl Trait for`",
            ));
        };
        item.items.push(parse_quote!(fn __rest(&self) -> Option<&dyn #slot> { Some(&*#rest) }));
    }
    Ok(item.into_token_stream())
}

/// Names the functions of an implementation, if the use of each can be recorded.
fn list_written(item: &ItemImpl) -> Option<ImplItem> {
    let signatures = item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(function) => Some(&function.sig),
        _ => None,
    });
    let names = signatures.map(|it| stepper(it).map(|_| it.ident.to_string()));
    let names: Vec<String> = names.collect::<Option<_>>()?;
    Some(parse_quote! {
        fn __written(&self) -> Option<&'static [&'static str]> { Some(&[#(#names),*]) }
    })
}

fn argument_names(signature: &Signature) -> Result<Vec<syn::Ident>> {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&*typed.pat),
        FnArg::Receiver(_) => None,
    });
    let name = |pattern: &Pat| match pattern {
        Pat::Ident(named) => Ok(named.ident.clone()),
        other => Err(Error::new_spanned(other, "give this argument a name")),
    };
    typed.map(name).collect()
}

fn answer(signature: &Signature) -> Tokens {
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, answer) => answer.to_token_stream(),
    }
}

/// `body`, behind a pointer if it is that of an `async fn`.
fn boxed(signature: &Signature, body: &Block) -> Tokens {
    let (answer, statements) = (answer(signature), &body.stmts);
    if signature.asyncness.is_none() {
        return quote!(#(#statements)*);
    }
    // The `return` that never runs tells the compiler the block's type before it meets a `?`.
    quote!(Box::pin(async move {
        if let Some(answer) = None::<#answer> {
            return answer;
        }
        #(#statements)*
    }))
}

/// Turns `async fn f(&self, a: &A) -> R` into `fn f<'s>(&'s self, a: &'s A) -> Steps<'s, R>`.
fn answer_steps(models: &Tokens, signature: &mut Signature) -> Result<()> {
    if signature.asyncness.take().is_none() {
        return Ok(());
    }
    let answer = answer(signature);
    signature.output = parse_quote!(-> #models::kernel::Steps<'steps, #answer>);
    signature.generics.params.insert(0, parse_quote!('steps));
    for input in &mut signature.inputs {
        match input {
            FnArg::Receiver(_) => *input = parse2(borrow_for_steps(input.to_token_stream()))?,
            FnArg::Typed(typed) => {
                *typed.ty = parse2(borrow_for_steps(typed.ty.to_token_stream()))?
            }
        }
    }
    Ok(())
}

/// Names each elided lifetime, but for those in brackets: there `Fn(&mut Tx)` must keep its own.
fn borrow_for_steps(tokens: Tokens) -> Tokens {
    let is =
        |token: &TokenTree, mark| matches!(token, TokenTree::Punct(it) if it.as_char() == mark);
    let (mut tokens, mut named) = (tokens.into_iter().peekable(), Tokens::new());
    while let Some(token) = tokens.next() {
        token.to_tokens(&mut named);
        if is(&token, '&') && !tokens.peek().is_some_and(|next| is(next, '\'')) {
            named.extend(quote!('steps));
        } else if is(&token, '\'') && tokens.next_if(|next| next.to_string() == "_").is_some() {
            syn::Ident::new("steps", Span::call_site()).to_tokens(&mut named);
        }
    }
    named
}
