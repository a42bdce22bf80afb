//! Refuses what cannot be measured, and options that contradict each other or the function.

use syn::Type;

use super::flow::Flow;
use super::function::Function;
use super::options::{Kind, Options};
use super::shape::Shape;
use crate::entries;
use crate::errors::Errors;

pub(super) fn function(function: &Function, shape: &Shape, options: &Options, errors: &mut Errors) {
    let kind = options.kind;
    combination(options, errors);
    if let Some(keyword) = &function.sig.constness {
        let message = format!(
            "a `const fn` may run at compile time, where nothing can be recorded; \
             remove `const` or `#[{kind}]`"
        );
        errors.at(keyword, message);
    } else if let Some(semicolon) = &function.semicolon {
        let message =
            format!("this function has no body to measure; put `#[{kind}]` on its implementations");
        errors.at(semicolon, message);
    }
    let returned = function.returned().filter(|_| !function.is_async());
    match (shape, returned, options.needs_result()) {
        (Shape::Declared(_), Some(Type::Path(_) | Type::Macro(_)), _) => {}
        (Shape::Declared(key), ..) => {
            let message = "`future` is for a plain `fn` that returns an alias of \
                           `Pin<Box<dyn Future>>`; remove it";
            errors.at(key, message);
        }
        (Shape::Stream(key), None, _) => {
            let message = "`stream` is for a plain `fn` that returns a stream; remove it, and \
                           write `time!(\"name\", stream, ..)` around the stream";
            errors.at(key, message);
        }
        (Shape::Never | Shape::Closure, _, Some(key)) => {
            let message =
                format!("this function returns nothing that can be inspected; remove `{key}`");
            errors.at(key, message);
        }
        _ => {}
    }
}

/// For options that have inherited all that they will.
pub(super) fn combination(options: &Options, errors: &mut Errors) {
    for key in options
        .own_limits
        .iter()
        .filter(|_| options.keys().is_empty())
    {
        let verb = if key == "max_series" {
            "caps"
        } else {
            "is for"
        };
        let message = format!(
            "`{key}` {verb} labels that vary, and there are none; \
                       remove it, or add one as in `labels(table = table)`"
        );
        errors.at(key, message);
    }
    if let Some(stream) = options.stream.on() {
        let labels = options.labels_of_result().map(|label| &label.key);
        for key in labels.chain(options.future.on()) {
            errors.at(
                key,
                format!("a stream has many results, not one; remove `{key}`"),
            );
        }
        if cfg!(not(feature = "stream")) {
            errors.at(
                stream,
                "turn on metertree's feature `stream` for this option",
            );
        }
    }
}

pub(super) fn labels(options: &Options, errors: &mut Errors) {
    if let (Kind::Counted, [first, ..]) = (options.kind, &options.keep[..]) {
        let message = "`keep` is for the slowest calls, and a counted call has no duration; \
                       use `#[timed]` or `time!`, or remove `keep`";
        errors.at(&first.key, message);
    }
    for value in options.values_of_call().flat_map(|label| &label.value) {
        let flow = Flow::of_expr(&mut value.clone());
        if flow.leaves || flow.awaits {
            let message = "a label must not change what the function does; \
                           compute it without `?`, `return` and `.await`";
            errors.at(value, message);
        }
    }
    let functions = options.labels_of_result().flat_map(|label| &label.value);
    for value in functions.filter_map(entries::literal) {
        let message = "expected a function here; a constant label goes in `labels(...)`";
        errors.at(value, message);
    }
}
