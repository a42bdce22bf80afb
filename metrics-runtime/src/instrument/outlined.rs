//! The commonest call: timed, synchronous and without labels, with its code kept out of line.
//!
//! Reading the clock takes a function call at each end anyway. With everything else inside those
//! two, a measured function compiles in half the time, to two thirds of the size.

use std::mem::{ManuallyDrop, MaybeUninit};

use super::call::Call;
use super::site::{Single, Site};
use crate::data::Outcome;

/// Stands for a `Call`, which stays where it was made. Empty if the function is disabled.
pub struct Outlined<'a, const KIND: u8>(Option<&'a mut Call<Single<KIND>>>);

type Room<const KIND: u8> = MaybeUninit<Call<Single<KIND>>>;

impl<const KIND: u8> Site<KIND> {
    /// Starts a call in `room`. Returning it would copy it.
    #[inline]
    pub fn call<'a>(&'static self, room: &'a mut Room<KIND>) -> Outlined<'a, KIND> {
        if self.is_disabled() {
            Outlined(None)
        } else {
            Outlined(Some(self.start_in(room)))
        }
    }

    #[inline(never)]
    fn start_in<'a>(&'static self, room: &'a mut Room<KIND>) -> &'a mut Call<Single<KIND>> {
        let series = self.find();
        let call = room.write(Call::new());
        call.start_in_place(series);
        call
    }
}

impl<const KIND: u8> Outlined<'_, KIND> {
    #[inline]
    pub fn unseen(&mut self, outcome: Outcome) {
        if let Some(call) = &mut self.0 {
            call.unseen(outcome);
        }
    }

    #[inline]
    pub fn finish_call(self, failed: bool) {
        if let Some(call) = &mut ManuallyDrop::new(self).0 {
            finish(call, failed);
        }
    }
}

#[inline(never)]
fn finish<const KIND: u8>(call: &mut Call<Single<KIND>>, failed: bool) {
    call.finish_and_forget(failed);
}

impl<const KIND: u8> Drop for Outlined<'_, KIND> {
    #[inline(never)]
    fn drop(&mut self) {
        if let Some(call) = &mut self.0 {
            call.end_unfinished();
        }
    }
}
