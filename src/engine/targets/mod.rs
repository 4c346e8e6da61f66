//! Call targets, call sites and splitting.
