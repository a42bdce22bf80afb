//! From the model of an `oal!` block to its dispatcher.

mod statement;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Index, Path, parse_quote};

use super::model::{Block, Header, Statement};

pub(super) fn block(block: &Block) -> TokenStream {
    if let Some(header) = &block.header {
        return dispatcher(header, block);
    }
    let header = Header {
        attributes: vec![parse_quote!(#[doc(hidden)])],
        visibility: parse_quote!(pub(crate)),
        name: parse_quote!(__OalRules),
        krate: super::default_crate(),
    };
    let Header { name, krate, .. } = &header;
    let dispatcher = dispatcher(&header, block);
    // Only a `Call` makes events of the stock sources, so nothing would register such a block.
    let checks = by_source(&block.statements).into_iter().map(|(source, _)| {
        let message = "a block on a stock source must be registered: begin it with `struct Rules;` \
            and call `Rules::global()` at start-up";
        quote_spanned! {source.span()=>
            #[allow(elided_lifetimes_in_paths)]
            const _: () = ::core::assert!(!<#source as #krate::oal::Source>::FROM_CALLS, #message);
        }
    });
    quote! {
        #dispatcher
        #(#checks)*

        /// Feeds `event` to every statement on its source, in the global registry.
        pub(crate) fn dispatch<__Event: #krate::oal::Source>(event: &__Event)
        where
            #name: #krate::__private::oal::Feeds<__Event::Rules>,
        {
            #name::global().dispatch(event);
        }
    }
}

/// The struct that holds one stream for each source.
fn dispatcher(header: &Header, block: &Block) -> TokenStream {
    let Header {
        attributes,
        visibility,
        name,
        krate,
    } = header;
    let runtime = quote!(#krate::__private::oal);
    let sources = by_source(&block.statements);

    let rules: Vec<TokenStream> = sources
        .iter()
        .map(|(source, _)| quote!(fn(&#source, &#runtime::Row<'_>)))
        .collect();
    let indices = (0..sources.len()).map(Index::from);
    let none = sources.iter().map(|_| quote!(::core::option::Option::None));
    let streams = sources
        .iter()
        .enumerate()
        .map(|(at, (source, statements))| stream(&runtime, at, source, statements));
    let declarations = sources.iter().map(|(source, statements)| {
        let statements = statements
            .iter()
            .map(|statement| declaration(&runtime, statement, block));
        quote!((<#source as #krate::oal::Source>::SCOPE, &[#(#statements),*]))
    });

    let stock = block
        .disabled
        .iter()
        .filter(|name| block.statements.iter().all(|own| own.name != **name));
    let disabled = stock.clone().map(ToString::to_string);
    let checks = stock.map(|name| {
        let text = name.to_string();
        let message = format!("`{text}` is neither a statement of this block nor a stock metric");
        quote_spanned!(name.span()=> const _: () = ::core::assert!(#runtime::is_stock(#text), #message);)
    });

    quote! {
        #(#attributes)*
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        #[allow(elided_lifetimes_in_paths, dead_code, clippy::type_complexity)]
        #visibility struct #name(#(::core::option::Option<#runtime::Feed<#rules>>),*);

        #[allow(elided_lifetimes_in_paths, dead_code, clippy::all, clippy::pedantic)]
        impl #name {
            #[doc(hidden)]
            #visibility const __STATEMENTS: &[(#krate::oal::Scope, &[#runtime::Statement])] = &[#(#declarations),*];

            /// Declares these statements in `registry`. Doing so again gives the same metrics.
            #visibility fn register(__registry: &#krate::Registry) -> Self {
                #runtime::disable(__registry, &[#(#disabled),*]);
                Self(#(::core::option::Option::Some(#streams)),*)
            }

            /// These statements in the global registry, declared on first use.
            #visibility fn global() -> &'static Self {
                static __GLOBAL: #krate::__private::FirstUse<#name> = #krate::__private::FirstUse::new();
                __GLOBAL.get(
                    || Self::register(#krate::Registry::global()),
                    || ::core::option::Option::Some(Self(#(#none),*)),
                )
            }

            /// Feeds `event` to every statement on its source.
            #[inline]
            #visibility fn dispatch<__Event: #krate::oal::Source>(&self, event: &__Event)
            where
                Self: #runtime::Feeds<__Event::Rules>,
            {
                #runtime::Feeds::dispatch(self, event);
            }
        }

        #(
            #[allow(elided_lifetimes_in_paths)]
            #[automatically_derived]
            impl #runtime::Feeds<#rules> for #name {
                #[inline]
                fn feed(&self) -> ::core::option::Option<&#runtime::Feed<#rules>> {
                    self.#indices.as_ref()
                }
            }
        )*

        #(#checks)*
    }
}

fn declaration(runtime: &TokenStream, statement: &Statement, block: &Block) -> TokenStream {
    let Statement { name, help, .. } = statement;
    let enabled = !block.disabled.contains(name);
    let (name, function) = (name.to_string(), &statement.function.variant);
    quote! {
        #runtime::Statement {
            name: #name,
            help: #help,
            function: #runtime::Function::#function,
            enabled: #enabled,
        }
    }
}

/// An expression that declares the statements on the source at this position.
fn stream(
    runtime: &TokenStream,
    at: usize,
    source: &Path,
    statements: &[&Statement],
) -> TokenStream {
    let bodies = statements
        .iter()
        .enumerate()
        .map(|(index, statement)| statement::body(runtime, index, statement));
    let (event, row) = (statement::event(Span::call_site()), statement::row());
    let declare = quote_spanned!(source.span()=> declare::<Self, #source>);
    quote! {{
        #[allow(unused_labels, unused_variables)]
        fn __record(#event: &#source, #row: &#runtime::Row<'_>) {
            #(#bodies)*
        }
        #runtime::#declare(__registry, Self::__STATEMENTS[#at].1, __record)
    }}
}

fn by_source(statements: &[Statement]) -> Vec<(&Path, Vec<&Statement>)> {
    let text = |path: &Path| path.to_token_stream().to_string();
    let mut sources: Vec<(&Path, Vec<&Statement>)> = Vec::new();
    for statement in statements {
        match sources
            .iter_mut()
            .find(|(source, _)| text(source) == text(&statement.source))
        {
            Some((_, statements)) => statements.push(statement),
            None => sources.push((&statement.source, vec![statement])),
        }
    }
    sources
}
