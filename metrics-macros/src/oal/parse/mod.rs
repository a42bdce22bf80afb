//! From the tokens of an `oal!` block to its model.

mod condition;
mod function;

use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Ident, Lit, LitStr, Meta, Path, Result, Token, parenthesized};

use super::model::{Block, Field, Header, Statement};
use crate::entries::literal;
use crate::names::description;

/// SkyWalking's record streams. Nothing stores them here, so disabling one is already true.
const UPSTREAM_STREAMS: [&str; 3] = [
    "segment",
    "endpoint_relation_server_side",
    "top_n_database_statement",
];

enum Item {
    Header(Header),
    Statement(Box<Statement>),
    Disable(Ident),
}

/// Parses each item on its own, so that one mistake hides no other.
pub(super) fn block(input: TokenStream) -> (Block, Vec<Error>) {
    let tokens: Vec<TokenTree> = input.into_iter().collect();
    let items = tokens
        .split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ';'))
        .filter(|tokens| !tokens.is_empty());

    let mut block = Block::default();
    let mut errors = Vec::new();
    for (index, tokens) in items.enumerate() {
        match item.parse2(tokens.iter().cloned().collect()) {
            Ok(Item::Header(header)) if index == 0 => block.header = Some(header),
            Ok(Item::Header(header)) => {
                errors.push(Error::new(
                    header.name.span(),
                    "the `struct` line must come first",
                ));
            }
            Ok(Item::Statement(new)) if block.statements.iter().any(|old| old.name == new.name) => {
                errors.push(Error::new(
                    new.name.span(),
                    format!("`{}` is defined twice", new.name),
                ));
            }
            Ok(Item::Statement(statement)) => block.statements.push(*statement),
            Ok(Item::Disable(name)) => block.disabled.push(name),
            Err(error) => errors.push(error),
        }
    }
    block.disabled.retain(|name| {
        block.statements.iter().any(|own| own.name == *name)
            || !UPSTREAM_STREAMS.iter().any(|stream| name == stream)
    });
    (block, errors)
}

fn item(input: ParseStream) -> Result<Item> {
    let attributes = input.call(Attribute::parse_outer)?;
    let item = if input.peek(Token![pub]) || input.peek(Token![struct]) {
        Item::Header(header(attributes, input)?)
    } else {
        let help = help(&attributes)?;
        let name = input.call(Ident::parse_any)?.unraw();
        if name == "disable" && input.peek(syn::token::Paren) {
            let argument;
            parenthesized!(argument in input);
            Item::Disable(argument.call(Ident::parse_any)?.unraw())
        } else if input.parse::<Option<Token![=]>>()?.is_some() {
            Item::Statement(Box::new(statement(name, help, input)?))
        } else {
            return Err(Error::new(
                name.span(),
                "expected `name = from(..)` or `disable(name)`",
            ));
        }
    };
    if input.is_empty() {
        Ok(item)
    } else {
        Err(input.error("expected `;`"))
    }
}

fn header(all: Vec<Attribute>, input: ParseStream) -> Result<Header> {
    let (options, attributes): (Vec<_>, _) = all
        .into_iter()
        .partition(|attribute| attribute.path().is_ident("oal"));
    let mut krate = super::default_crate();
    for attribute in options {
        attribute.parse_nested_meta(|option| {
            if !option.path.is_ident("crate") {
                return Err(option.error("expected `crate = path`"));
            }
            krate = option.value()?.call(Path::parse_mod_style)?;
            Ok(())
        })?;
    }
    let visibility = input.parse()?;
    input.parse::<Token![struct]>()?;
    Ok(Header {
        attributes,
        visibility,
        name: input.parse()?,
        krate,
    })
}

fn help(attributes: &[Attribute]) -> Result<String> {
    let is_comment = |attribute: &Attribute| {
        matches!(&attribute.meta, Meta::NameValue(pair)
            if pair.path.is_ident("doc") && matches!(literal(&pair.value), Some(Lit::Str(_))))
    };
    match attributes.iter().find(|attribute| !is_comment(attribute)) {
        Some(other) => Err(Error::new_spanned(
            other,
            "a statement takes doc comments, but no attributes",
        )),
        None => Ok(description(attributes).unwrap_or_default()),
    }
}

fn statement(name: Ident, help: String, input: ParseStream) -> Result<Statement> {
    let expected = |span| Error::new(span, "expected `from(Source.field)` or `from(Source.*)`");
    let mut last = input.parse::<Ident>().map_err(|_| expected(name.span()))?;
    if last != "from" || !input.peek(syn::token::Paren) {
        return Err(expected(last.span()));
    }
    let from;
    parenthesized!(from in input);
    let (source, value) = source(&from)?;

    let mut filters = Vec::new();
    let function = loop {
        let Some(call) = method(input)? else {
            return Err(Error::new(
                last.span(),
                "a function such as `.count()` must follow",
            ));
        };
        let arguments;
        parenthesized!(arguments in input);
        if call != "filter" {
            break function::parse(&call, value, &arguments)?;
        }
        filters.push(condition::parse(&arguments)?);
        if !arguments.is_empty() {
            return Err(
                arguments.error("a filter holds one condition; chain another `.filter(..)`")
            );
        }
        last = call;
    };

    // A decorator adds query attributes in SkyWalking's storage, and changes no value.
    while let Some(call) = method(input)? {
        if call != "decorator" {
            return Err(Error::new(
                call.span(),
                "only `.decorator(..)` may follow the function",
            ));
        }
        let argument;
        parenthesized!(argument in input);
        argument.parse::<LitStr>()?;
    }
    Ok(Statement {
        name,
        help,
        source,
        filters,
        function,
    })
}

/// The name in `.name(`, if that comes next.
fn method(input: ParseStream) -> Result<Option<Ident>> {
    let Some(dot) = input.parse::<Option<Token![.]>>()? else {
        return Ok(None);
    };
    let name = input
        .call(Ident::parse_any)
        .map_err(|_| Error::new_spanned(dot, "a function must follow this dot"))?;
    if !input.peek(syn::token::Paren) {
        return Err(Error::new(name.span(), format!("expected `{name}(..)`")));
    }
    Ok(Some(name))
}

/// `[cast]Source.field` or `Source.*`
fn source(input: ParseStream) -> Result<(Path, Option<Field>)> {
    let cast = condition::cast(input)?;
    let source = input.call(Path::parse_mod_style)?;
    input.parse::<Token![.]>()?;
    let Some(star) = input.parse::<Option<Token![*]>>()? else {
        return Ok((source, Some(condition::field_after(cast, input)?)));
    };
    match cast {
        Some(_) => Err(Error::new_spanned(star, "a cast needs a field")),
        None => Ok((source, None)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = r#"
        pub struct Rules;
        a = from((str->long)S.tag["k"]).filter(type in [T.A, T.B]).filter(x >= 5L).histogram(10, 4);
        b = from(S.*).filter(tags not contain "a:b").rate(ok == true, name != null).decorator("D");
        disable(a)"#;

    #[test]
    fn the_last_semicolon_is_optional() {
        let (block, errors) = block(SAMPLE.parse().unwrap());
        assert!(errors.is_empty(), "{errors:?}");
        assert_eq!((block.statements.len(), block.disabled.len()), (2, 1));
    }

    /// Every way to drop one token, or to put another in its place, at any depth.
    fn damaged(tokens: TokenStream) -> Vec<TokenStream> {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut all = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let strangers = [
                "", "self", "_", "r#fn", "-", "1e999", "0", "'c'", "()", "__",
            ];
            let mut substitutes: Vec<TokenStream> =
                strangers.map(|text| text.parse().unwrap()).into();
            if let TokenTree::Group(group) = token {
                substitutes.extend(damaged(group.stream()).into_iter().map(|inner| {
                    TokenStream::from(TokenTree::from(proc_macro2::Group::new(
                        group.delimiter(),
                        inner,
                    )))
                }));
            }
            all.extend(substitutes.into_iter().map(|substitute| {
                let (before, after) = (&tokens[..index], &tokens[index + 1..]);
                quote::quote!(#(#before)* #substitute #(#after)*)
            }));
        }
        all
    }

    #[test]
    fn damaged_input_still_expands_to_rust() {
        for input in damaged(SAMPLE.parse().unwrap()) {
            let output = crate::oal::expand_rules(input.clone());
            assert!(syn::parse2::<syn::File>(output).is_ok(), "{input}");
        }
    }
}
