//! Parses SkyWalking's metrics query expressions, with units and statistics added.

use super::cursor::{Cursor, Parsed, is_word};
use super::{Adjustment, COMPARISONS, Expr, MAX_BUCKETS, Operator, Reducer, index_of};
use crate::alarm::input::Input;
use crate::settings::{quoted, suggestion};

#[derive(Clone, Copy)]
enum Function {
    Reduce(Reducer),
    Each(Adjustment),
    Round,
    Trend { per_second: bool },
    Present,
    Merge,
}

const FUNCTIONS: [(&str, Function); 14] = [
    ("sum", Function::Reduce(Reducer::Sum)),
    ("count", Function::Reduce(Reducer::Count)),
    ("avg", Function::Reduce(Reducer::Average)),
    ("max", Function::Reduce(Reducer::Max)),
    ("min", Function::Reduce(Reducer::Min)),
    ("latest", Function::Reduce(Reducer::Latest)),
    ("abs", Function::Each(Adjustment::Abs)),
    ("ceil", Function::Each(Adjustment::Ceil)),
    ("floor", Function::Each(Adjustment::Floor)),
    ("round", Function::Round),
    ("increase", Function::Trend { per_second: false }),
    ("rate", Function::Trend { per_second: true }),
    ("is_present", Function::Present),
    ("aggregate_labels", Function::Merge),
];

/// Gives the condition and its inputs.
pub(in crate::alarm) fn parse_expression(text: &str) -> Parsed<(Expr, Vec<Input>)> {
    let mut parser = Parser {
        cursor: Cursor::new(text)?,
        mentions: Vec::new(),
    };
    let mut condition = parser.expression()?;
    parser.cursor.finish("an operator")?;
    if parser.mentions.is_empty() {
        return Err("the expression names no metric".to_owned());
    }
    if !condition.is_condition() {
        return Err("the expression must be a comparison, such as `avg(metric) > 1000`".to_owned());
    }
    if shape(&condition)? != Shape::Single {
        return Err(
            "the expression gives a value for each bucket, but must give one; count the \
                    buckets, as in `sum(metric > 1000) >= 3`"
                .to_owned(),
        );
    }
    let mut inputs = Vec::new();
    let places: Vec<_> = parser
        .mentions
        .into_iter()
        .map(|input| index_of(&mut inputs, input))
        .collect();
    renumber(&mut condition, &places);
    Ok((condition, inputs))
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// One for each time a metric is named, since an enclosing function may still change it.
    mentions: Vec<Input>,
}

impl<'a> Parser<'a> {
    fn expression(&mut self) -> Parsed<Expr> {
        self.binary(0)
    }

    /// Operators of this level and tighter ones, each left-associative.
    fn binary(&mut self, level: usize) -> Parsed<Expr> {
        let (mut left, mut has_compared) = (self.operand()?, false);
        while let Some((sign, operator, own)) = self.operator().filter(|next| next.2 >= level) {
            self.cursor.take(sign.len());
            // `1 < x < 5` would compare 0 or 1 with 5, and always hold.
            if has_compared && sign.starts_with(['<', '>']) {
                return Err("comparisons cannot be chained; write `a < b && b < c`".to_owned());
            }
            has_compared = matches!(operator, Operator::Compare(_));
            let right = self.binary(own + 1)?;
            if own == 0 && !(left.is_condition() && right.is_condition()) {
                return Err(format!("both sides of `{sign}` must be comparisons"));
            }
            left = left.join(operator, right);
        }
        Ok(left)
    }

    /// The operator that comes next, with its sign and level.
    fn operator(&mut self) -> Option<(&'static str, Operator, usize)> {
        let others = [
            ("&&", Operator::And, 0),
            ("||", Operator::Or, 0),
            ("+", Operator::Add, 2),
            ("-", Operator::Subtract, 2),
            ("*", Operator::Multiply, 3),
            ("/", Operator::Divide, 3),
            ("%", Operator::Remainder, 3),
        ];
        let comparisons = COMPARISONS.map(|(sign, kind)| (sign, Operator::Compare(kind), 1));
        let rest = self.cursor.rest();
        others
            .into_iter()
            .chain(comparisons)
            .find(|known| rest.starts_with(known.0))
    }

    fn operand(&mut self) -> Parsed<Expr> {
        self.cursor.enter()?;
        let operand = if self.cursor.eat("(") {
            let inner = self.expression()?;
            self.cursor.expect(")")?;
            inner
        } else if let Some(quantity) = self.cursor.quantity()? {
            Expr::Number(quantity)
        } else if let Some(name) = self.cursor.quoted_text()? {
            self.metric(name)?
        } else {
            match self.name() {
                "" => return Err(self.cursor.expected("a number, a metric or a function")),
                name if self.cursor.eat("(") => self.call(name)?,
                name => self.metric(name)?,
            }
        };
        self.cursor.leave();
        Ok(operand)
    }

    fn metric(&mut self, name: &str) -> Parsed<Expr> {
        let mut input = Input::new(name, self.cursor.matchers()?)?;
        if self.cursor.eat(":") {
            let stat = self.cursor.take_while(is_word).parse();
            input.stat = Some(stat.map_err(|error: crate::Error| error.to_string())?);
        }
        self.mentions.push(input);
        Ok(Expr::Metric(self.mentions.len() - 1))
    }

    fn call(&mut self, name: &str) -> Parsed<Expr> {
        let first_mention = self.mentions.len();
        let function = function(name)?;
        let argument = Box::new(self.expression()?);
        let call = match function {
            Function::Reduce(reducer) => Expr::Reduce(reducer, argument),
            Function::Each(adjustment) => Expr::Each(adjustment, argument),
            Function::Round => {
                self.cursor.expect(",")?;
                Expr::Each(
                    Adjustment::Round(self.cursor.whole_number(0, 15)? as i32),
                    argument,
                )
            }
            Function::Trend { per_second } => {
                let Expr::Metric(input) = *argument else {
                    return Err(format!("the first argument of `{name}` must be a metric"));
                };
                self.cursor.expect(",")?;
                Expr::Trend {
                    input,
                    range: self.cursor.whole_number(1, MAX_BUCKETS)?,
                    per_second,
                }
            }
            Function::Present => {
                let mut arguments = vec![*argument];
                while self.cursor.eat(",") {
                    arguments.push(self.expression()?);
                }
                Expr::Present(arguments)
            }
            Function::Merge => {
                self.cursor.expect(",")?;
                let (reducer, kept) = self.merger()?;
                for input in &mut self.mentions[first_mention..] {
                    if input.merged_by.replace(kept.clone()).is_some() {
                        return Err("`aggregate_labels` cannot be nested".to_owned());
                    }
                }
                Expr::Merge(reducer, kept, argument)
            }
        };
        self.cursor.expect(")")?;
        Ok(call)
    }

    /// `sum`, or `sum(label, ...)` with the labels to keep apart.
    fn merger(&mut self) -> Parsed<(Reducer, Vec<String>)> {
        let reducer = match function(self.cursor.take_while(is_word)) {
            Ok(Function::Reduce(reducer))
                if !matches!(reducer, Reducer::Count | Reducer::Latest) =>
            {
                reducer
            }
            _ => return Err("`aggregate_labels` merges by sum, avg, max or min".to_owned()),
        };
        let mut kept = Vec::new();
        if self.cursor.eat("(") {
            while kept.is_empty() || self.cursor.eat(",") {
                match self.cursor.take_while(is_word) {
                    "" => return Err(self.cursor.expected("a label")),
                    label => kept.push(label.to_owned()),
                }
            }
            self.cursor.expect(")")?;
        }
        Ok((reducer, kept))
    }

    /// A dotted name. `*` belongs to it as a whole segment, and multiplies anywhere else.
    fn name(&mut self) -> &'a str {
        let rest = self.cursor.rest();
        let mut previous = None;
        let end = rest.char_indices().find(|&(at, c)| {
            let starts_segment = previous == Some('.') || rest[at..].starts_with("*.");
            previous = Some(c);
            !(is_word(c) || c == '.' || (c == '*' && starts_segment))
        });
        self.cursor.take(end.map_or(rest.len(), |(at, _)| at))
    }
}

fn function(name: &str) -> Parsed<Function> {
    let found = FUNCTIONS
        .iter()
        .find(|known| known.0.eq_ignore_ascii_case(name));
    found.map(|known| known.1).ok_or_else(|| {
        let hint = match name.parse::<crate::data::Statistic>() {
            Ok(stat) => format!("; for that statistic of a series, write `metric:{stat}`"),
            Err(_) => suggestion(name, FUNCTIONS.map(|known| known.0)),
        };
        format!(
            "{} is not a function that alarm rules can use{hint}",
            quoted(name)
        )
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Single,
    Buckets,
    Changes,
}

fn shape(expr: &Expr) -> Parsed<Shape> {
    let shapes: Vec<_> = expr
        .operands()
        .into_iter()
        .map(shape)
        .collect::<Parsed<_>>()?;
    match (expr, &shapes[..]) {
        (Expr::Metric(_), _) => Ok(Shape::Buckets),
        (Expr::Trend { .. }, _) => Ok(Shape::Changes),
        (Expr::Reduce(..) | Expr::Present(_), _) | (_, []) => Ok(Shape::Single),
        (_, &[shape] | &[shape, Shape::Single] | &[Shape::Single, shape]) => Ok(shape),
        (_, &[left, right]) if left == right => Ok(left),
        _ => Err(
            "a trend and a plain metric cannot be combined bucket by bucket; reduce one of \
                  them first, as in `avg(metric)`"
                .to_owned(),
        ),
    }
}

fn renumber(expr: &mut Expr, places: &[usize]) {
    match expr {
        Expr::Number(_) => {}
        Expr::Metric(input) | Expr::Trend { input, .. } => *input = places[*input],
        Expr::Present(operands) => operands
            .iter_mut()
            .for_each(|inner| renumber(inner, places)),
        Expr::Binary(_, left, right) => {
            renumber(left, places);
            renumber(right, places);
        }
        Expr::Reduce(_, inner) | Expr::Merge(_, _, inner) | Expr::Each(_, inner) => {
            renumber(inner, places);
        }
    }
}
