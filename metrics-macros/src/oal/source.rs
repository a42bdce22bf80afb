//! `#[derive(Source)]`: which fields of a struct name its entity.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Attribute, Data, DeriveInput, Error, Fields, GenericParam, Ident, LitInt, Path, Result};

/// The names of an entity, in the order of `SCOPES`' flags.
const NAMES: [&str; 6] = [
    "service",
    "instance",
    "endpoint",
    "dest_service",
    "dest_instance",
    "dest_endpoint",
];
const FLAGS: [&str; 2] = ["inferred", "dest_inferred"];

/// Each scope, and which of `NAMES` it is made of.
const SCOPES: [(&str, [bool; 6]); 6] = [
    ("Service", [true, false, false, false, false, false]),
    ("ServiceInstance", [true, true, false, false, false, false]),
    ("Endpoint", [true, false, true, false, false, false]),
    ("ServiceRelation", [true, false, false, true, false, false]),
    (
        "ServiceInstanceRelation",
        [true, true, false, true, true, false],
    ),
    ("EndpointRelation", [true, false, true, true, false, true]),
];

#[derive(Default)]
struct Options {
    krate: Option<Path>,
    max_entities: Option<usize>,
    from_calls: bool,
}

/// A field marked `#[source(role)]`.
struct Marked {
    role: Ident,
    field: Ident,
}

pub(super) fn derive(input: &DeriveInput) -> TokenStream {
    if let Some(parameter) = input
        .generics
        .params
        .iter()
        .find(|parameter| !matches!(parameter, GenericParam::Lifetime(_)))
    {
        return Error::new_spanned(
            parameter,
            "a source may have lifetimes, but no other parameters",
        )
        .into_compile_error();
    }
    let parsed = options(&input.attrs).and_then(|options| {
        let marked = marked(input)?;
        Ok((options, scope(&input.ident, &marked)?, marked))
    });
    match parsed {
        Ok((options, scope, marked)) => expand(input, options, scope, &marked),
        // The stand-in keeps the one error from causing another at every use of the source.
        Err(error) => {
            let stand_in = expand(input, Options::default(), SCOPES[0].0, &[]);
            let error = error.into_compile_error();
            quote!(#stand_in #error)
        }
    }
}

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("source"))
}

fn options(attributes: &[Attribute]) -> Result<Options> {
    let mut options = Options::default();
    for attribute in ours(attributes) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("crate") {
                options.krate = Some(option.value()?.call(Path::parse_mod_style)?);
            } else if option.path.is_ident("max_entities") {
                let limit: LitInt = option.value()?.parse()?;
                options.max_entities = match limit.base10_parse()? {
                    0 => {
                        return Err(Error::new(
                            limit.span(),
                            "a source needs room for one entity",
                        ));
                    }
                    limit => Some(limit),
                };
            } else if option.path.is_ident("__from_calls") {
                options.from_calls = true;
            } else {
                return Err(option.error("expected `max_entities = N` or `crate = path`"));
            }
            Ok(())
        })?;
    }
    Ok(options)
}

fn marked(input: &DeriveInput) -> Result<Vec<Marked>> {
    let fields = match &input.data {
        Data::Struct(data) if matches!(data.fields, Fields::Named(_)) => &data.fields,
        _ => {
            return Err(Error::new(
                input.ident.span(),
                "a source is a struct with named fields",
            ));
        }
    };
    let mut marked: Vec<Marked> = Vec::new();
    for (field, attributes) in fields
        .iter()
        .filter_map(|field| Some((field.ident.as_ref()?, &field.attrs)))
    {
        for attribute in ours(attributes) {
            attribute.parse_nested_meta(|option| {
                let known = |role: &&Ident| NAMES.iter().chain(&FLAGS).any(|known| *role == known);
                let Some(role) = option.path.get_ident().filter(known) else {
                    let roles = [&NAMES[..], &FLAGS].concat().join(", ");
                    return Err(option.error(format!("expected one of {roles}")));
                };
                if marked.iter().any(|earlier| earlier.role == *role) {
                    return Err(option.error(format!("another field is already the `{role}`")));
                }
                marked.push(Marked {
                    role: role.clone(),
                    field: field.clone(),
                });
                Ok(())
            })?;
        }
    }
    Ok(marked)
}

fn scope(source: &Ident, marked: &[Marked]) -> Result<&'static str> {
    let find = |role: &str| marked.iter().find(|marked| marked.role == role);
    if let (Some(flag), None) = (find("dest_inferred"), find("dest_service")) {
        return Err(Error::new(
            flag.role.span(),
            "`dest_inferred` needs a `dest_service`",
        ));
    }
    let present = NAMES.map(|role| find(role).is_some());
    SCOPES
        .iter()
        .find(|(_, names)| *names == present)
        .map(|(scope, _)| *scope)
        .ok_or_else(|| {
            let message = "these fields name no entity: mark one `#[source(service)]`, at most one \
            `instance` or `endpoint`, and for a relation the same again with `dest_`";
            Error::new(source.span(), message)
        })
}

fn expand(input: &DeriveInput, options: Options, scope: &str, marked: &[Marked]) -> TokenStream {
    let krate = options.krate.unwrap_or_else(super::default_crate);
    let runtime = quote!(#krate::__private::oal);
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let any_lifetimes = input.generics.lifetimes().map(|_| quote!('_));
    let scope = Ident::new(scope, Span::call_site());
    let (max_entities, from_calls) = (options.max_entities.iter(), options.from_calls);

    let this = Ident::new("__event", Span::mixed_site());
    let field = |roles: &[&str]| {
        let field = &marked
            .iter()
            .find(|marked| roles.iter().any(|role| marked.role == role))?
            .field;
        let this = Ident::new("__event", this.span().located_at(field.span()));
        Some(quote_spanned!(field.span()=> &#this.#field))
    };
    let text =
        |roles: &[&str]| field(roles).map_or(quote!(""), |field| quote!(#runtime::name(#field)));
    let flag = |role: &str| {
        field(&[role]).map_or(
            quote!(false),
            |field| quote!(#runtime::is_flag(#field, true)),
        )
    };
    let ends = ["", "dest_"].map(|side| {
        let [service, instance, endpoint, inferred] =
            ["service", "instance", "endpoint", "inferred"].map(|role| format!("{side}{role}"));
        let (service, member, inferred) = (
            text(&[&service]),
            text(&[&instance, &endpoint]),
            flag(&inferred),
        );
        quote!(#runtime::End { service: #service, member: #member, inferred: #inferred })
    });

    quote! {
        #[automatically_derived]
        impl #parameters #krate::oal::Source for #name #arguments #bounds {
            const SCOPE: #krate::oal::Scope = #krate::oal::Scope::#scope;
            #(const MAX_ENTITIES: usize = #max_entities;)*
            const FROM_CALLS: bool = #from_calls;
            type Rules = fn(&#name<#(#any_lifetimes),*>, &#runtime::Row<'_>);

            #[inline]
            fn __entity(&self) -> [#runtime::End<'_>; 2] {
                let #this = self;
                [#(#ends),*]
            }

            #[inline]
            fn __apply(&self, __rules: Self::Rules, __row: &#runtime::Row<'_>) {
                __rules(self, __row);
            }
        }
    }
}
