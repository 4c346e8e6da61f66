//! Runs one case's recipe.

use std::hint::cold_path;

use crate::calls::{Case, ElementProfile};
use crate::heap::{
    DICTIONARY, Heap, KeyPlaces, Kinds, ObjectRef, ShapeId, Slot, Stored, StringRef, Word,
    host_text,
};
use crate::nodes::{Decoded, Fused, Recipe, Step, Temp, Test};
use crate::world::{Retry, SHORT_TEXT_BYTES, World};

pub(super) enum Outcome {
    Declined,
    /// The result, or [`Word::FAILED`].
    Finished(Word),
    /// A step has failed, with its error pending, before anything had an effect.
    Refused,
    /// Everything is done but the last step, which runs guest code.
    Transfers,
}

/// The values of a recipe. Its verifier made sure of the kinds that the accessors expect.
struct Temps<'t>(&'t mut [Word]);

impl Temps<'_> {
    #[inline(always)]
    fn word(&self, temp: Temp) -> Word {
        self.0[temp as usize]
    }

    /// Takes the steps that have fixed places, and returns false if one declines.
    #[inline(always)]
    fn start(&mut self, decoded: &Decoded, case: &Case) -> bool {
        if decoded.is_pinned && self.0[0] != case.cached[0].get() {
            return false;
        }
        for (operand, kinds) in decoded.kinds.into_iter().enumerate() {
            if kinds != Kinds::ALL && !kinds.intersects(self.0[operand].kinds()) {
                return false;
            }
        }
        for &(to, word) in decoded.immediates.iter().flatten() {
            self.0[usize::from(to)] = word;
        }
        for &(to, index) in decoded.cached.iter().flatten() {
            self.0[usize::from(to)] = case.cached[usize::from(index)].get();
        }
        true
    }

    /// Takes a decoded step, and returns false if it declines.
    #[inline(always)]
    fn passes(&mut self, fused: Fused) -> bool {
        let word = |temp: u8| self.word(temp.into());
        let (to, value) = match fused {
            Fused::Step { .. } => unreachable!("`evaluate` takes those"),
            Fused::Kinds { of, kinds } => return kinds.intersects(word(of).kinds()),
            Fused::Shape { of, shape } => return Test::Shape(shape).holds(word(of), word(of)),
            Fused::Classless { of } => return Test::Classless.holds(word(of), word(of)),
            Fused::Same { of: [a, b], outcome } => return (word(a) == word(b)) == outcome,
            Fused::PresentField { to, of, slot, shape } => {
                (to, word(of).as_object_of(shape).map_or(Word::NULL, |object| object.field(slot)))
            }
            Fused::PresentLastingField { to, of, slot } => (to, self.object(of.into()).field(slot)),
        };
        self.0[usize::from(to)] = value;
        value != Word::NULL
    }

    /// Copies these temps to the spare words from `first` on.
    #[inline(always)]
    fn gather(&mut self, first: usize, temps: &[Temp]) -> &[Word] {
        let (own, spare) = self.0.split_at_mut(first);
        let gathered = &mut spare[..temps.len()];
        for (word, &temp) in gathered.iter_mut().zip(temps) {
            *word = own[temp as usize];
        }
        gathered
    }

    /// An object and a text key, after the case has noted where such a key may be.
    #[inline(always)]
    fn noted_key(
        &self,
        heap: &Heap,
        case: &Case,
        [object, key]: [Temp; 2],
    ) -> (ObjectRef, StringRef) {
        let (object, key) = (self.object(object), self.string(key));
        case.keys.update(|seen| heap.key_places(seen, object, key));
        (object, key)
    }

    /// The same for a key that is no text.
    #[inline(always)]
    fn noted_other_key(&self, case: &Case, [object, key]: [Temp; 2]) -> (ObjectRef, Word) {
        let key = self.word(key);
        case.keys.update(|seen| KeyPlaces { fields: seen.fields || !key.is_pointer(), ..seen });
        (self.object(object), key)
    }

    /// The same for a cursor.
    #[inline(always)]
    fn noted_cursor(&self, case: &Case, [object, cursor]: [Temp; 2]) -> (ObjectRef, i64) {
        let cursor = self.int(cursor);
        case.keys.update(|seen| KeyPlaces {
            dictionary: seen.dictionary || cursor >= DICTIONARY,
            ..seen
        });
        (self.object(object), cursor)
    }

    #[inline(always)]
    fn int(&self, temp: Temp) -> i64 {
        self.word(temp).as_int().expect("guarded")
    }

    #[inline(always)]
    fn int64(&self, temp: Temp) -> i64 {
        self.word(temp).as_int64().expect("guarded")
    }

    #[inline(always)]
    fn float(&self, temp: Temp) -> f64 {
        self.word(temp).as_float().expect("guarded")
    }

    #[inline(always)]
    fn object(&self, temp: Temp) -> ObjectRef {
        self.word(temp).as_object().expect("guarded")
    }

    #[inline(always)]
    fn string(&self, temp: Temp) -> StringRef {
        self.word(temp).as_string().expect("guarded")
    }
}

/// The buffer only grows, so that its length is no work to keep.
#[inline(always)]
pub(super) fn at_least(temps: &mut Vec<Word>, count: usize) -> &mut [Word] {
    if temps.len() < count {
        cold_path();
        temps.resize(count, Word::NULL);
    }
    temps
}

fn note_element(case: &Case, is_dense: bool, is_present: bool) {
    case.elements.update(|seen| match (is_dense, is_present) {
        (true, _) => ElementProfile { dense: true, ..seen },
        (false, true) => ElementProfile { sparse: true, ..seen },
        (false, false) => ElementProfile { absent: true, ..seen },
    });
}

#[cold]
fn failure(recipe: &Recipe, index: usize) -> Outcome {
    match recipe.retry_at(index) {
        Retry::AfterCollection => Outcome::Refused,
        Retry::Never => Outcome::Finished(Word::FAILED),
    }
}

/// `temps` starts with the recipe's inputs, and receives the value of each step.
#[inline(always)]
#[deny(clippy::wildcard_enum_match_arm)]
pub(super) fn evaluate(world: &mut World, case: &Case, temps: &mut Vec<Word>) -> Outcome {
    let recipe = &*case.recipe;
    let inputs = recipe.inputs as usize;
    let mut temps = Temps(at_least(temps, recipe.width));
    if !temps.start(&recipe.decoded, case) {
        return Outcome::Declined;
    }
    let spare = inputs + recipe.steps.len();
    for &fused in &recipe.decoded.fused {
        let Fused::Step { index, gives } = fused else {
            if temps.passes(fused) {
                continue;
            }
            return Outcome::Declined;
        };
        let index = index as usize;
        let step = &recipe.steps[index];
        /// The value of a step that the limits may refuse.
        macro_rules! charged {
            ($result:expr) => {
                match $result {
                    Ok(value) => value,
                    Err(error) => {
                        world.fail(error);
                        return failure(recipe, index);
                    }
                }
            };
        }
        macro_rules! or_decline {
            ($option:expr) => {
                match $option {
                    Some(value) => value,
                    None => return Outcome::Declined,
                }
            };
        }
        let retry = || recipe.retry_at(index);
        let heap = &mut world.heap;
        let mut value = Word::NULL;
        match *step {
            Step::Immediate(word) => value = word,
            Step::Cached(index) => value = case.cached[index].get(),
            Step::Guard(test, [a, b], outcome) => {
                if test.holds(temps.word(a), temps.word(b)) != outcome {
                    return Outcome::Declined;
                }
            }
            Step::Test(test, [a, b], outcome) => {
                value = Word::bool(test.holds(temps.word(a), temps.word(b)) == outcome);
            }
            Step::Int(operation, [a, b]) => {
                value = or_decline!(operation.on_ints(temps.word(a), temps.word(b)))
            }
            Step::Float(operation, [a, b]) => {
                value = heap.float(operation.on_floats(temps.float(a), temps.float(b)));
            }
            Step::Wrapping(operation, [a, b]) | Step::Bits(operation, [a, b]) => {
                value = heap.int(or_decline!(operation.apply(temps.int64(a), temps.int64(b))));
            }
            Step::Math(function, [a, b]) => {
                value = heap.float(function.apply(temps.float(a), temps.float(b)))
            }
            Step::FloatToInt(float) => value = or_decline!(Word::exactly(temps.float(float))),
            Step::FloatConstant(bits) => value = heap.float(f64::from_bits(bits)),
            Step::IntToFloat(int) => value = heap.float(temps.int(int) as f64),
            Step::ExactFloat(int) => {
                value = heap.float(or_decline!(temps.word(int).as_exact_float()))
            }
            Step::Int64ToFloat(int) => value = heap.float(temps.int64(int) as f64),
            Step::NewObject(shape) => value = heap.object(shape, case.allocation_site).word(),
            Step::NewSequence(ref elements) => {
                let (object, first) = (
                    heap.object(ShapeId::PLAIN, case.allocation_site),
                    heap.conventions.first_index,
                );
                heap.fill(object, first, elements.iter().map(|&element| temps.word(element)));
                value = object.word();
            }
            Step::LastingFields(..) => {}
            Step::ExpectDense([object, key]) => {
                if !temps.object(object).vector().covers(temps.int(key)) {
                    return Outcome::Declined;
                }
            }
            Step::ClearElement([object, key]) => {
                let (object, key) = (temps.object(object), temps.int(key));
                heap.note_release();
                let cleared = heap.clear_element(object, key);
                note_element(case, object.vector().covers(key), cleared != Word::HOLE);
            }
            Step::Border(object) => {
                value = Word::from_length(heap.border(temps.object(object).vector()))
            }
            Step::Advance([object, cursor]) => {
                value = heap.next_cursor(temps.object(object), temps.int(cursor))
            }
            Step::KeyAt(place) => {
                let (object, cursor) = temps.noted_cursor(case, place);
                value = heap.key_at(object, cursor).unwrap_or(Word::NULL)
            }
            Step::ValueAt(place) => {
                let (object, cursor) = temps.noted_cursor(case, place);
                value = heap.value_at(object, cursor).present().unwrap_or(Word::NULL)
            }
            Step::Status(coroutine) => {
                value = temps.word(coroutine).as_coroutine().expect("guarded").status().code()
            }
            Step::StringLength(string) => value = Word::from_length(temps.string(string).len()),
            Step::Byte([string, index]) => {
                let string = or_decline!(world.readable(temps.string(string)));
                value = Word::small(or_decline!(string.byte(temps.int(index))).into());
            }
            Step::PackedInt([string, index], packed) => {
                let string = or_decline!(world.readable(temps.string(string)));
                value = world.heap.int(or_decline!(string.packed_int(temps.int(index), packed)));
            }
            Step::Prefix(string) => {
                let string = or_decline!(world.readable(temps.string(string)));
                value = world.heap.int(or_decline!(string.prefix_as_int()));
            }
            Step::ShortPart([string, start, length]) => {
                let string = or_decline!(world.readable(temps.string(string)));
                value =
                    or_decline!(world.heap.short_part(string, temps.int(start), temps.int(length)));
            }
            Step::Tuple(ref values) => value = heap.tuple(temps.gather(spare, values)),
            Step::Count(list) => value = Word::from_length(temps.word(list).as_list().len()),
            Step::Pick(list, index) => value = temps.word(list).pick(index.into()),
            Step::PickAt([list, index]) => {
                value = temps.word(list).pick(temps.int(index).try_into().unwrap_or(usize::MAX))
            }
            Step::Field(object, slot) => value = temps.object(object).field(slot),
            Step::SetField([object, stored], slot) => {
                let (object, stored) = (temps.object(object), temps.word(stored));
                charged!(world.admit_store(Some(object.word()), object.field(slot), stored));
                world.heap.set_field(object, slot, stored);
            }
            Step::AddField([object, stored], slot, [_, shape]) => {
                let (object, stored) = (temps.object(object), temps.word(stored));
                // The object has the room already.
                charged!(world.admit_store(Some(object.word()), Word::NULL, stored));
                world.heap.add_field(object, shape, Slot::Inline(slot), stored);
            }

            Step::Element([object, key]) => {
                let (object, key) = (temps.object(object), temps.int(key));
                value = heap.element(object, key);
                note_element(case, object.vector().covers(key), value != Word::HOLE);
            }
            Step::SetElement([object, key, stored]) => {
                let stored = charged!(world.set_element(
                    temps.object(object),
                    temps.int(key),
                    temps.word(stored),
                    retry()
                ));
                note_element(case, stored == Stored::Dense, stored == Stored::Sparse);
                if stored == Stored::AddedSparse {
                    case.elements.update(|seen| ElementProfile { added_sparse: true, ..seen });
                }
            }
            Step::Property([object, key]) => {
                let (object, key) = temps.noted_key(heap, case, [object, key]);
                value = charged!(world.property(object, key))
            }
            Step::Entry([object, key]) => {
                let (object, key) = temps.noted_other_key(case, [object, key]);
                value = heap.other_entry(object, key)
            }
            Step::SetEntry([object, key, stored]) => {
                let (object, key) = temps.noted_other_key(case, [object, key]);
                charged!(world.set_other_entry(object, key, temps.word(stored), retry()));
            }
            Step::OrNull(found) => value = temps.word(found).present().unwrap_or(Word::NULL),
            Step::SetProperty([object, key, stored]) => {
                let (object, key) = temps.noted_key(heap, case, [object, key]);
                charged!(world.set_property(object, key, temps.word(stored), retry()));
            }
            Step::StringsEqual([a, b]) => {
                let (a, b) = (temps.string(a), temps.string(b));
                if b.len() > SHORT_TEXT_BYTES {
                    case.has_met_long_text.set(true);
                }
                value = Word::bool(charged!(world.strings_equal(a, b)));
            }
            Step::ClassOf(object) => value = heap.class_of(temps.object(object)),
            Step::AssignedClass(object) => value = heap.assigned_class(temps.object(object)),
            Step::ViewPart(view, part) => {
                value = temps.word(view).as_view().expect("guarded").get(part)
            }
            Step::NewView(parts) => value = heap.view(parts.map(|part| temps.word(part))),
            Step::Stamp => value = heap.stamp(),
            Step::Address(operation, [a, b]) => {
                value = operation.on_ints(temps.word(a), temps.word(b)).expect("memory is smaller")
            }
            #[expect(unsafe_code, reason = "reads the host's memory")]
            Step::Host(read, address) => {
                // SAFETY: whoever recorded the step has vouched for the address, and the guards have passed.
                value = unsafe { heap.read_host(read, temps.word(address).address()) };
            }
            #[expect(unsafe_code, reason = "reads the host's memory")]
            Step::HostText([address, length, _]) => {
                // SAFETY: as above.
                value = world
                    .host_string(unsafe { host_text(temps.word(address), temps.word(length)) });
            }
            Step::IsConstant(_) => value = Word::TRUE,
            Step::Native(ref native, ref operands) => {
                value = native.call(world, temps.gather(spare, operands));
                if value == Word::FAILED {
                    return failure(recipe, index);
                }
            }
            Step::Reenter(..) | Step::Call(..) | Step::Apply(_) => return Outcome::Transfers,
        }
        if gives != Kinds::ALL && !gives.intersects(value.kinds()) {
            return Outcome::Declined;
        }
        temps.0[inputs + index] = value;
    }
    Outcome::Finished(temps.word(recipe.result))
}
