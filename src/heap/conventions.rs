//! What an engine's language has said about its objects.

#[derive(Default)]
pub(crate) struct Conventions {
    /// The key of a sequence's first element: zero or one.
    pub(crate) first_index: usize,
    /// Whether storing null removes a key. Once set it stays, and no field ever leaves its slot.
    pub(crate) null_is_absent: bool,
    /// A short key that starts so is a name, even if it was put together.
    pub(crate) name_prefix: Option<&'static str>,
}
