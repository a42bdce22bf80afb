//! What an `oal!` block says.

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
    pub(super) cast: Option<Cast>,
    /// Never empty, and already in Rust's spelling.
    pub(super) path: Vec<Ident>,
    pub(super) key: Option<LitStr>,
}

#[derive(Clone, Copy)]
pub(super) enum Cast {
    Int,
    Long,
}

pub(super) struct Condition {
    pub(super) field: Field,
    pub(super) test: Test,
}

pub(super) enum Test {
    /// `==` and `in`.
    OneOf(Vec<Literal>),
    Differs(Literal),
    Order(Order, Number),
    Like(LitStr),
    Contain(LitStr),
    NotContain(LitStr),
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    Less,
    AtMost,
    Greater,
    AtLeast,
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
pub(super) enum Function {
    Count {
        unused: Option<Field>,
    },
    Cpm {
        unused: Option<Field>,
    },
    Sum(Field),
    LongAvg(Field),
    Max(Field),
    Min(Field),
    DoubleAvg(Field),
    MaxDouble(Field),
    MinDouble(Field),
    Percent {
        unused: Option<Field>,
        matches: Condition,
    },
    Rate {
        unused: Option<Field>,
        numerator: Condition,
        denominator: Condition,
    },
    Apdex {
        latency: Field,
        name: Field,
        status: Field,
    },
    Percentile {
        value: Field,
        precision: u32,
    },
    Histogram {
        value: Field,
        step: u32,
        steps: u32,
    },
    LabelCount {
        unused: Option<Field>,
        label: Field,
        max_labels: u32,
    },
    LabelAvg {
        unused: Option<Field>,
        label: Field,
        value: Field,
        max_labels: u32,
    },
}
