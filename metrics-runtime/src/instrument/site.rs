//! The static in each measured function, which registers its series on first use.

#![expect(
    private_interfaces,
    reason = "generated code only passes a series along"
)]

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_utils::atomic::AtomicCell;
use once_cell::sync::OnceCell;

use super::declaration::Declaration;
use super::disable::{self, Switch};
use super::span::Subject;
use crate::cell::tree::Name;
use crate::cell::{Kept, count_dropped_event};
use crate::clock::{HAS_CLOCK, Stopwatch};
use crate::family::{Family, Member};
use crate::id::label::NONE;
use crate::metric::{Function, Metric, Recorder};
use crate::registry::Registry;
use crate::sync::{ReentryGuard, is_reentrant};

/// Without a clock, every kind of attribute only counts.
const fn on_this_target(kind: u8) -> u8 {
    if HAS_CLOCK { kind } else { super::COUNTED }
}

/// Where a call is recorded.
pub trait Series: Sized + Send + Sync + 'static {
    const KIND: u8;

    fn function(&self) -> &Function;
    fn subject(&self) -> Subject;
    /// The keys of `keep`, and this call's values for them.
    fn kept(&self) -> (&'static [&'static str], &[Kept]);
    /// The series that differs from this one in the values of its last labels.
    fn relabelled(self, values: &[&str]) -> Self;
    fn duplicate(&self) -> Self;
}

struct Lazy<M: 'static> {
    /// `registered`, once it is there and unless `metrics.disable` names the function.
    enabled: AtomicCell<Option<&'static Registered<M>>>,
    is_disabled: AtomicBool,
    /// Boxed, to take little room in the program's file.
    registered: OnceCell<Box<Registered<M>>>,
    declaration: &'static Declaration,
}

struct Registered<M> {
    metric: M,
    name: &'static Name,
    keep: &'static [&'static str],
    stopwatch: &'static Stopwatch,
}

impl<M> Registered<M> {
    #[inline(always)]
    fn subject(&self, function: &Function) -> Subject {
        Subject {
            name: self.name,
            series: function.key(),
            stopwatch: self.stopwatch,
        }
    }
}

/// What a site registers.
trait Target: Metric + Send + Sync + 'static {
    /// Keeps it out of reports while it is unused. A family has nothing to show then anyway.
    fn hide(&self) {}
}

impl Target for Function {
    fn hide(&self) {
        self.series().hide_until_used();
    }
}

impl<const N: usize> Target for Family<Function, N> {}

impl<M: Target> Lazy<M> {
    const fn new(declaration: &'static Declaration) -> Self {
        Self {
            enabled: AtomicCell::new(None),
            is_disabled: AtomicBool::new(false),
            registered: OnceCell::new(),
            declaration,
        }
    }

    #[inline(always)]
    fn get(&'static self, kind: u8) -> Option<&'static Registered<M>> {
        match self.enabled.load() {
            None if !self.is_disabled.load(Relaxed) => self.register(kind),
            enabled => enabled,
        }
    }

    #[cold]
    #[inline(never)]
    fn register(&'static self, kind: u8) -> Option<&'static Registered<M>> {
        // The library itself is calling, as when the function is part of a global allocator.
        if is_reentrant() {
            count_dropped_event();
            return None;
        }
        let _reentry = ReentryGuard::enter();
        let mut is_first = false;
        let registered = self.registered.get_or_init(|| {
            is_first = true;
            let registry = Registry::global();
            let spec = self.declaration.spec(on_this_target(kind), registry);
            Box::new(Registered {
                name: Name::of_function(&spec.dotted()),
                metric: M::create(&registry.root(), spec),
                keep: self.declaration.details().keep,
                stopwatch: Stopwatch::get(),
            })
        });
        // Another thread may be about to set the switch, so this asks the patterns themselves.
        let is_on = disable::connect(registered.name.text(), is_first.then_some(self));
        if is_first && !is_on {
            registered.metric.hide();
        }
        is_on.then_some(&**registered)
    }
}

impl<M: Target> Switch for Lazy<M> {
    fn turn(&'static self, on: bool) {
        self.is_disabled.store(!on, Relaxed);
        self.enabled
            .store(self.registered.get().map(Box::as_ref).filter(|_| on));
    }
}

/// A function with one series.
pub struct Site<const KIND: u8>(Lazy<Function>);

pub struct Single<const KIND: u8>(&'static Registered<Function>);

impl<const KIND: u8> Site<KIND> {
    pub const fn new(declaration: &'static Declaration) -> Self {
        Self(Lazy::new(declaration))
    }

    #[inline]
    pub(super) fn is_disabled(&self) -> bool {
        self.0.is_disabled.load(Relaxed)
    }

    #[inline(always)]
    pub fn find(&'static self) -> Option<Single<KIND>> {
        self.0.get(KIND).map(Single)
    }
}

impl<const KIND: u8> Series for Single<KIND> {
    const KIND: u8 = on_this_target(KIND);

    #[inline(always)]
    fn function(&self) -> &Function {
        &self.0.metric
    }

    #[inline(always)]
    fn subject(&self) -> Subject {
        self.0.subject(self.function())
    }

    #[inline(always)]
    fn kept(&self) -> (&'static [&'static str], &[Kept]) {
        (self.0.keep, &[])
    }

    fn relabelled(self, _: &[&str]) -> Self {
        self
    }

    fn duplicate(&self) -> Self {
        Self(self.0)
    }
}

/// A function with `N` labels that vary: those of the call, and then those of its result.
pub struct LabelledSite<const KIND: u8, const N: usize>(Lazy<Family<Function, N>>);

pub struct Labelled<const KIND: u8, const N: usize> {
    family: &'static Registered<Family<Function, N>>,
    member: Member<'static, Function>,
}

impl<const KIND: u8, const N: usize> LabelledSite<KIND, N> {
    pub const fn new(declaration: &'static Declaration) -> Self {
        Self(Lazy::new(declaration))
    }

    /// The series with these values for its first labels, and no result yet.
    #[inline(always)]
    pub fn find<const K: usize>(&'static self, values: [&str; K]) -> Option<Labelled<KIND, N>> {
        let family = self.0.get(KIND)?;
        let key: [&str; N] = std::array::from_fn(|at| values.get(at).copied().unwrap_or(NONE));
        Some(Labelled {
            family,
            member: family.metric.with(key),
        })
    }
}

impl<const KIND: u8, const N: usize> Series for Labelled<KIND, N> {
    const KIND: u8 = on_this_target(KIND);

    #[inline(always)]
    fn function(&self) -> &Function {
        &self.member
    }

    #[inline(always)]
    fn subject(&self) -> Subject {
        self.family.subject(self.function())
    }

    #[inline(always)]
    fn kept(&self) -> (&'static [&'static str], &[Kept]) {
        (self.family.keep, &[])
    }

    #[inline]
    fn relabelled(self, values: &[&str]) -> Self {
        if values.iter().all(|value| *value == NONE) {
            return self;
        }
        // The arguments may be gone by now, but the series still knows their labels.
        let member = self.family.metric.relabelled(&self.member, values);
        Self {
            family: self.family,
            member,
        }
    }

    fn duplicate(&self) -> Self {
        Self {
            family: self.family,
            member: self.member.duplicate(),
        }
    }
}
