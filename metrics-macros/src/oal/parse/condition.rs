//! Fields, literals, and the conditions made of them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Error, Ident, Lit, Path, Result, Token, bracketed, parenthesized, token};

use crate::oal::model::{Condition, Field, Literal, Number, Test};
use crate::oal::names;

mod word {
    syn::custom_keyword!(like);
    syn::custom_keyword!(contain);
    syn::custom_keyword!(not);
    syn::custom_keyword!(null);
    syn::custom_keyword!(str);
}

pub(super) fn parse(input: ParseStream) -> Result<Condition> {
    let field = field(input)?;
    let test = if input.parse::<Option<Token![==]>>()?.is_some() {
        Test::OneOf(vec![literal(input)?])
    } else if input.parse::<Option<Token![!=]>>()?.is_some() {
        Test::Differs(literal(input)?)
    } else if let Some(order) = order(input)? {
        let span = input.span();
        match literal(input)? {
            Literal::Number(number) => Test::Order(order, number),
            _ => {
                return Err(Error::new(
                    span,
                    "`<`, `<=`, `>` and `>=` compare with a number",
                ));
            }
        }
    } else if input.parse::<Option<Token![in]>>()?.is_some() {
        let list;
        bracketed!(list in input);
        if list.is_empty() {
            return Err(list.error("`in` needs at least one value"));
        }
        Test::OneOf(
            list.parse_terminated(literal, Token![,])?
                .into_iter()
                .collect(),
        )
    } else if input.parse::<Option<word::like>>()?.is_some() {
        Test::Like(input.parse()?)
    } else if input.parse::<Option<word::contain>>()?.is_some() {
        Test::Contain(input.parse()?)
    } else if input.parse::<Option<word::not>>()?.is_some() {
        input.parse::<word::contain>()?;
        Test::NotContain(input.parse()?)
    } else {
        return Err(input.error(
            "expected `==`, `!=`, `<`, `<=`, `>`, `>=`, `in`, `like`, `contain` or `not contain`",
        ));
    };
    Ok(Condition { field, test })
}

fn order(input: ParseStream) -> Result<Option<TokenStream>> {
    Ok(if input.parse::<Option<Token![<=]>>()?.is_some() {
        Some(quote!(is_le))
    } else if input.parse::<Option<Token![>=]>>()?.is_some() {
        Some(quote!(is_ge))
    } else if input.parse::<Option<Token![<]>>()?.is_some() {
        Some(quote!(is_lt))
    } else {
        input.parse::<Option<Token![>]>>()?.map(|_| quote!(is_gt))
    })
}

pub(super) fn field(input: ParseStream) -> Result<Field> {
    field_after(cast(input)?, input)
}

pub(super) fn field_after(cast: Option<TokenStream>, input: ParseStream) -> Result<Field> {
    let mut path = vec![names::field(&input.call(Ident::parse_any)?)?];
    while input.parse::<Option<Token![.]>>()?.is_some() {
        path.push(names::field(&input.call(Ident::parse_any)?)?);
    }
    let mut key = None;
    if input.peek(token::Bracket) {
        let inside;
        bracketed!(inside in input);
        key = Some(inside.parse()?);
    }
    Ok(Field { cast, path, key })
}

pub(super) fn cast(input: ParseStream) -> Result<Option<TokenStream>> {
    if !input.peek(token::Paren) {
        return Ok(None);
    }
    let inside;
    parenthesized!(inside in input);
    if inside.parse::<Option<word::str>>()?.is_some() {
        inside.parse::<Token![->]>()?;
    }
    let span = inside.span();
    match inside.parse::<Ident>() {
        Ok(target) if target == "long" => Ok(Some(quote!(cast_long))),
        Ok(target) if target == "int" => Ok(Some(quote!(cast_int))),
        _ => Err(Error::new(
            span,
            "the casts are `(str->long)`, `(long)`, `(str->int)` and `(int)`",
        )),
    }
}

pub(super) fn literal(input: ParseStream) -> Result<Literal> {
    let span = input.span();
    let wrong = || {
        Error::new(
            span,
            "expected a number, a string, `true`, `false`, `null` or `Enum.VALUE`",
        )
    };
    if input.parse::<Option<word::null>>()?.is_some() {
        return Ok(Literal::Null);
    }
    if !input.peek(Lit) {
        return variant(input).map(Literal::Variant).ok_or_else(wrong);
    }
    match input.parse()? {
        Lit::Bool(flag) => Ok(Literal::Flag(flag.value)),
        Lit::Str(text) => Ok(Literal::Text(text)),
        Lit::Int(number) if matches!(number.suffix(), "" | "L" | "l") => {
            Ok(Literal::Number(Number::Whole(number.base10_parse()?)))
        }
        Lit::Float(number) if number.suffix().is_empty() => match number.base10_parse::<f64>()? {
            number if number.is_finite() => Ok(Literal::Number(Number::Decimal(number))),
            _ => Err(Error::new(span, "this number is too large")),
        },
        _ => Err(wrong()),
    }
}

/// `Enum.VALUE` in Java's spelling, or `Enum::Value` exactly as Rust has it.
fn variant(input: ParseStream) -> Option<Path> {
    let mut path = input.call(Path::parse_mod_style).ok()?;
    if input.parse::<Token![.]>().is_ok() {
        path.segments
            .push(names::variant(&input.parse().ok()?).into());
    }
    (path.segments.len() > 1).then_some(path)
}
