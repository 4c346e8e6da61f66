//! Guesses what an undefined name was meant to be, in bounded time and memory.

use crate::calls::Registry;
use crate::nodes::{MAX_CANDIDATES, MAX_NAME_BYTES, NameHint, Tree, nearest_name, shortened_name};

/// `writer` is the function that has the name in it. `unloaded` are the names that a program
/// defines, if the engine does not have it yet.
pub(super) fn hint<'n>(
    registry: &'n Registry,
    name: &str,
    writer: Option<&'n Tree>,
    unloaded: impl Iterator<Item = &'n str>,
) -> NameHint {
    if name.len() > MAX_NAME_BYTES {
        return NameHint::None;
    }
    // Half of the candidates are left for functions.
    let locals = writer.iter().flat_map(|tree| &tree.locals).take(MAX_CANDIDATES / 2);
    let locals = locals.map(|local| &*local.name);
    if let Some(writer) = writer
        && locals.clone().any(|local| local == name)
    {
        return NameHint::VariableOf(shortened_name(&writer.name).into_owned());
    }
    let loaded = registry.targets().iter().take(MAX_CANDIDATES).map(|it| it.callee.root.name());
    // Closures and entries have targets too, but cannot be reached by their names.
    let loaded =
        loaded.filter(|name| name.len() <= MAX_NAME_BYTES && registry.globals.find(name).is_some());
    let known = locals.chain(registry.globals.library_names()).chain(unloaded).chain(loaded);
    nearest_name(name, known).map_or(NameHint::None, |near| NameHint::Near(near.to_owned()))
}
