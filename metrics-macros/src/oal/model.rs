//! What an `oal!` block says.

use proc_macro2::TokenStream;
use syn::{Attribute, Ident, LitStr, Path, Visibility};

#[derive(Default)]
pub(super) struct Block {
    pub(super) header: Option<Header>,
    pub(super) statements: Vec<Statement>,
    /// Those that are not statements of this block must be stock metrics.
    pub(super) disabled: Vec<Ident>,
}

/// `pub struct Rules;`
pub(super) struct Header {
    pub(super) attributes: Vec<Attribute>,
    pub(super) visibility: Visibility,
    pub(super) name: Ident,
    pub(super) krate: Path,
}

pub(super) struct Statement {
    pub(super) name: Ident,
    pub(super) help: String,
    pub(super) source: Path,
    pub(super) filters: Vec<Condition>,
    pub(super) function: Function,
}

/// `(str->long)tag["size"]`
pub(super) struct Field {
    /// The method of the runtime's `Row` that casts.
    pub(super) cast: Option<TokenStream>,
    /// Never empty, and already in Rust's spelling.
    pub(super) path: Vec<Ident>,
    pub(super) key: Option<LitStr>,
}

pub(super) struct Condition {
    pub(super) field: Field,
    pub(super) test: Test,
}

pub(super) enum Test {
    /// `==` and `in`.
    OneOf(Vec<Literal>),
    Differs(Literal),
    /// With the method of `Ordering` that decides, such as `is_lt`.
    Order(TokenStream, Number),
    Like(LitStr),
    Contain(LitStr),
    NotContain(LitStr),
}

pub(super) enum Literal {
    Null,
    Flag(bool),
    Number(Number),
    Text(LitStr),
    Variant(Path),
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Decimal(f64),
}

/// A function with all that it reads, the field in `from(..)` included.
pub(super) struct Function {
    /// The variant of the runtime's `Function`.
    pub(super) variant: TokenStream,
    pub(super) sample: Sample,
    /// The field in `from(..)`, if the sample has no use for it.
    pub(super) unused: Option<Field>,
}

/// What a function takes from each event. Each is a method of the runtime's `Row`.
pub(super) enum Sample {
    Count,
    Integer(Field),
    Float(Field),
    Percent(Condition),
    /// The numerator and the denominator.
    Rate(Condition, Condition),
    /// The latency, the name and the status.
    Apdex(Field, Field, Field),
    /// The label, and a value unless it only counts.
    Labelled(Field, Option<Field>),
}
