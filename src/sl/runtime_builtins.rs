//! Builtins that test the runtime itself.
