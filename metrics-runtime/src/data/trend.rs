//! Rates and windows.

/// Rates per second.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rates {}

/// A window over the recent past.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Window {}

/// The length of a window.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Span {}

#[derive(Clone, Debug)]
pub(crate) struct Trends {}

impl Trends {
    pub(crate) fn rates(&self) -> Option<&Rates> {
        None
    }

    pub(crate) fn window(&self, _span: Span) -> Option<Window> {
        None
    }
}
