//! The budget of work that each call from the host gets.
//!
//! Bytecode says where fuel is burned and how much, so every tier burns the same.

use std::sync::atomic::Ordering::Relaxed;

use super::World;
use crate::diagnostics::{Error, Limit};

#[derive(Clone, Copy)]
pub(crate) struct Fuel {
    /// For the calls to come.
    pub(crate) budget: i64,
    /// What the latest call began with.
    granted: i64,
    /// What finalizers have left in this call. When they run depends on the tier, so they burn their own.
    for_finalizers: i64,
}

impl Fuel {
    pub(crate) fn new(budget: u64) -> Self {
        Self { budget: budget.try_into().unwrap_or(i64::MAX), granted: 0, for_finalizers: 0 }
    }
}

impl World {
    #[inline]
    pub(crate) fn refuel(&mut self) {
        if let Some(fuel) = &mut self.fuel {
            (fuel.granted, fuel.for_finalizers) = (fuel.budget, fuel.budget);
            self.heap.control.fuel.store(fuel.budget, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn fuel_left(&self) -> i64 {
        self.heap.control.fuel.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set_fuel_left(&mut self, fuel: i64) {
        self.heap.control.fuel.store(fuel, Relaxed);
    }

    pub(crate) fn fuel_used(&self) -> Option<u64> {
        Some((self.fuel?.granted - self.fuel_left()).cast_unsigned())
    }

    /// Returns false, and burns none, if there is too little.
    #[inline]
    pub(crate) fn try_burn(&mut self, amount: i64) -> bool {
        let left = self.fuel_left() - amount;
        if left >= 0 {
            self.set_fuel_left(left);
        }
        left >= 0
    }

    /// Burns the rest, so that the guest stays stopped even if a host function drops the error.
    #[cold]
    pub(crate) fn out_of_fuel(&mut self) -> Error {
        self.set_fuel_left(0);
        let granted = self.fuel.map_or(0, |fuel| fuel.granted);
        Error::limit(Limit::Fuel, format_args!("Fuel limit of {granted} reached"))
    }

    /// To be called before finalizers run, and again after them.
    pub(crate) fn swap_fuel_with_finalizers(&mut self) {
        let left = self.fuel_left();
        if let Some(fuel) = &mut self.fuel {
            let theirs = std::mem::replace(&mut fuel.for_finalizers, left);
            self.set_fuel_left(theirs);
        }
    }
}
