//! The syntax that all options share: `flag`, `key = value` and `key(entries)`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Meta, Token, token};

use crate::errors::Errors;
use crate::{fragments, names};

pub(crate) struct Entry {
    pub(crate) key: Ident,
    pub(crate) value: Value,
    /// The sign in `%key` or `key = %value`.
    pub(crate) display: Option<Token![%]>,
}

pub(crate) enum Value {
    None,
    Assigned(Box<Expr>),
    List(Vec<Entry>),
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut display = input.parse::<Option<Token![%]>>()?;
        if !input.peek(Ident::peek_any) {
            return Err(
                input.error("expected an unquoted key, as in `name = \"load\"` or `labels(table)`")
            );
        }
        let key = Ident::parse_any(input)?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            display = display.or(input.parse()?);
            if input.is_empty() || input.peek(Token![,]) {
                let message = format!("expected a value after `{key} =`");
                return Err(syn::Error::new(key.span(), message));
            }
            Value::Assigned(Box::new(parse_value(input)?))
        } else if input.peek(token::Paren) {
            let inner;
            syn::parenthesized!(inner in input);
            Value::List(parse_list(&inner)?)
        } else {
            Value::None
        };
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(input.error("expected `,`: write entries as `key = value, key = value`"));
        }
        Ok(Self {
            key,
            value,
            display,
        })
    }
}

/// A half-typed value, such as `order.`, is passed on unread. An editor can then complete it, and
/// the compiler says what is missing.
fn parse_value(input: ParseStream) -> syn::Result<Expr> {
    if input.fork().parse::<Expr>().is_ok() {
        return input.parse().map(fragments::expr);
    }
    let mut tokens = TokenStream::new();
    while !input.is_empty() && !input.peek(Token![,]) {
        input
            .parse::<proc_macro2::TokenTree>()?
            .to_tokens(&mut tokens);
    }
    Ok(Expr::Verbatim(tokens))
}

fn parse_list(input: ParseStream) -> syn::Result<Vec<Entry>> {
    let entries = Punctuated::<Entry, Token![,]>::parse_terminated(input)?;
    Ok(entries.into_iter().collect())
}

pub(crate) fn parse(tokens: TokenStream) -> syn::Result<Vec<Entry>> {
    parse_list.parse2(fragments::prepare(tokens))
}

/// The entries of every `#[name(...)]` among a derive's helper attributes.
pub(crate) fn of_attributes(attrs: &[Attribute], name: &str, errors: &mut Errors) -> Vec<Entry> {
    let mut all = Vec::new();
    for attr in attrs.iter().filter(|attr| attr.path().is_ident(name)) {
        match &attr.meta {
            Meta::List(list) => match list.parse_args_with(parse_list) {
                Ok(entries) => all.extend(entries),
                Err(error) => errors.push(error),
            },
            other => errors.at(other, format!("write options as `#[{name}(key = value)]`")),
        }
    }
    all
}

/// One entry of a list of labels.
#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) key: Ident,
    pub(crate) value: Option<Expr>,
    /// The sign that has the value written by `Display`.
    pub(crate) display: Option<Token![%]>,
}

impl Label {
    pub(crate) fn name(&self) -> String {
        self.key.unraw().to_string()
    }

    /// The value, for which the key stands if there is none.
    pub(crate) fn expression(&self) -> TokenStream {
        (self.value.as_ref()).map_or_else(|| self.key.to_token_stream(), Expr::to_token_stream)
    }

    /// The value as text, if it is a literal.
    pub(crate) fn constant(&self) -> Option<String> {
        match literal(self.value.as_ref()?)? {
            Lit::Str(text) => Some(text.value()),
            Lit::Int(number) => Some(number.base10_digits().to_owned()),
            Lit::Bool(flag) => Some(flag.value.to_string()),
            _ => None,
        }
    }
}

pub(crate) fn literal(expr: &Expr) -> Option<&Lit> {
    match expr {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        _ => None,
    }
}

/// A switch with its key, if it was given.
pub(crate) struct Flag(pub(crate) Option<(Ident, bool)>);

impl Flag {
    /// The key, if the switch is on.
    pub(crate) fn on(&self) -> Option<&Ident> {
        self.0.as_ref().and_then(|(key, on)| on.then_some(key))
    }
}

/// Typed access to entries. Those that nobody asks for are errors.
pub(crate) struct Reader<'a> {
    entries: Vec<Entry>,
    known: Vec<&'static str>,
    label_keys: Vec<String>,
    pub(crate) errors: &'a mut Errors,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(entries: Vec<Entry>, errors: &'a mut Errors) -> Self {
        Self {
            entries,
            known: Vec::new(),
            label_keys: Vec::new(),
            errors,
        }
    }

    fn take(&mut self, key: &'static str) -> Option<Entry> {
        self.known.push(key);
        let mut found = self.entries.extract_if(.., |entry| entry.key == key);
        let first = found.next();
        for again in found {
            self.errors
                .at(again.key, format!("`{key}` is given twice; keep one"));
        }
        if let Some(sign) = first.as_ref().and_then(|entry| entry.display) {
            let message = "`%` goes before the value of a label, as in `labels(peer = %address)`";
            self.errors.at(sign, message);
        }
        first
    }

    /// The value of `key = value`, if `convert` accepts it. `example` is a value that it would.
    pub(crate) fn value<T>(
        &mut self,
        key: &'static str,
        expected: &str,
        example: &str,
        convert: impl FnOnce(&Expr) -> Option<T>,
    ) -> Option<(Ident, T)> {
        let entry = self.take(key)?;
        let culprit = match entry.value {
            Value::Assigned(expr) => match convert(&expr) {
                Some(value) => return Some((entry.key, value)),
                None => expr.to_token_stream(),
            },
            _ => entry.key.to_token_stream(),
        };
        let message = format!("`{key}` takes {expected}, as in `{key} = {example}`");
        self.errors.at(culprit, message);
        None
    }

    /// A value that is not a literal.
    pub(crate) fn expression(
        &mut self,
        key: &'static str,
        expected: &str,
        example: &str,
    ) -> Option<(Ident, Expr)> {
        let convert = |expr: &Expr| literal(expr).is_none().then(|| expr.clone());
        self.value(key, expected, example, convert)
    }

    pub(crate) fn duration(&mut self, key: &'static str) -> Option<(Ident, Expr)> {
        self.expression(key, "a `Duration`", "Duration::from_secs(60)")
    }

    /// `key` alone, `key = true` or `key = false`.
    pub(crate) fn flag(&mut self, key: &'static str) -> Flag {
        let Some(entry) = self.take(key) else {
            return Flag(None);
        };
        let culprit = match entry.value {
            Value::None => return Flag(Some((entry.key, true))),
            Value::Assigned(expr) => match literal(&expr) {
                Some(Lit::Bool(flag)) => return Flag(Some((entry.key, flag.value))),
                _ => expr.to_token_stream(),
            },
            Value::List(_) => entry.key.to_token_stream(),
        };
        let message = format!("`{key}` is a switch: write `{key}` alone, or `{key} = false`");
        self.errors.at(culprit, message);
        Flag(None)
    }

    pub(crate) fn text(&mut self, key: &'static str, example: &str) -> Option<LitStr> {
        let convert = |expr: &Expr| match literal(expr)? {
            Lit::Str(text) => Some(text.clone()),
            _ => None,
        };
        let (_, text) = self.value(key, "a string literal", &format!("{example:?}"), convert)?;
        Some(text)
    }

    /// A dotted path in the tree of metrics.
    pub(crate) fn name(&mut self, key: &'static str, example: &str) -> Option<LitStr> {
        let name = self.text(key, example)?;
        names::check(&name, self.errors);
        Some(name)
    }

    pub(crate) fn max_series(&mut self) -> Option<(Ident, usize)> {
        let convert = |expr: &Expr| match literal(expr)? {
            Lit::Int(number) => number.base10_parse().ok().filter(|limit| *limit > 0),
            _ => None,
        };
        self.value("max_series", "a whole number above zero", "500", convert)
    }

    /// The path that `crate = path` gives the runtime.
    pub(crate) fn runtime(&mut self) -> Option<TokenStream> {
        let convert = |expr: &Expr| matches!(expr, Expr::Path(_)).then(|| expr.to_token_stream());
        let (_, path) = self.value("crate", "a path without quotes", "::my_metertree", convert)?;
        Some(path)
    }

    /// A list of labels. A key may appear once in all the lists of one reader.
    pub(crate) fn labels(&mut self, key: &'static str, example: &str) -> Vec<Label> {
        let mut labels = Vec::new();
        match self.take(key).map(|entry| (entry.key, entry.value)) {
            Some((_, Value::List(list))) => {
                labels.extend(list.into_iter().flat_map(|each| self.label(each)))
            }
            Some((at, _)) => self.errors.at(
                at,
                format!("`{key}` takes a list, as in `{key}({example})`"),
            ),
            None => {}
        }
        labels
    }

    /// A list that is written as labels are, and whose keys may repeat theirs.
    pub(crate) fn kept(&mut self, key: &'static str, example: &str) -> Vec<Label> {
        self.label_keys.clear();
        self.labels(key, example)
    }

    fn label(
        &mut self,
        Entry {
            key,
            value,
            display,
        }: Entry,
    ) -> Option<Label> {
        let name = key.unraw().to_string();
        let problem = match value {
            _ if !name.is_ascii() => "is not ASCII; use letters, digits and `_`",
            _ if self.label_keys.contains(&name) => "is given twice; rename or remove one",
            Value::List(_) => "cannot take a list; write `key = value`",
            Value::None | Value::Assigned(_) => {
                self.label_keys.push(name);
                let value = match value {
                    Value::Assigned(expr) => Some(*expr),
                    _ => None,
                };
                return Some(Label {
                    key,
                    value,
                    display,
                });
            }
        };
        self.errors.at(key, format!("the label `{name}` {problem}"));
        None
    }

    pub(crate) fn finish(self) {
        for Entry { key, .. } in self.entries {
            let typed = key.to_string();
            let known = self.known.iter();
            let nearest = known
                .map(|known| (strsim::levenshtein(&typed, known), known))
                .min();
            let advice = match nearest {
                Some((edits, known)) if edits <= 2 && edits < typed.len() => {
                    format!("did you mean `{known}`?")
                }
                _ => format!("the options here are `{}`", self.known.join("`, `")),
            };
            self.errors
                .at(&key, format!("unknown option `{key}`; {advice}"));
        }
    }
}

/// Where generated code finds the runtime, unless `crate = path` says otherwise.
pub(crate) fn default_runtime() -> TokenStream {
    quote!(::metertree)
}
