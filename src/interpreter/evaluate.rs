//! Runs one case's recipe.

use crate::calls::{Case, ElementProfile};
use crate::heap::{ObjectRef, Slot, Stored, StringRef, Word};
use crate::nodes::{Step, Temp, World};

pub(super) enum Outcome {
    Declined,
    /// The result, or [`Word::FAILED`].
    Finished(Word),
    /// Everything is done but the last step, which runs guest code.
    Transfers,
}

/// The values of a recipe. Its verifier made sure of the kinds that the accessors expect.
struct Temps<'t>(&'t mut Vec<Word>);

impl Temps<'_> {
    #[inline(always)]
    fn word(&self, temp: Temp) -> Word {
        self.0[temp as usize]
    }

    #[inline(always)]
    fn int(&self, temp: Temp) -> i64 {
        self.word(temp).as_int().expect("guarded")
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

fn note_element(case: &Case, is_dense: bool, is_present: bool) {
    case.elements.update(|seen| match (is_dense, is_present) {
        (true, _) => ElementProfile { dense: true, ..seen },
        (false, true) => ElementProfile { sparse: true, ..seen },
        (false, false) => ElementProfile { absent: true, ..seen },
    });
}

/// `temps` starts with the recipe's inputs, and receives the value of each step.
#[inline]
pub(super) fn evaluate(world: &mut World, case: &Case, temps: &mut Vec<Word>) -> Outcome {
    let recipe = &*case.recipe;
    temps.truncate(recipe.inputs as usize);
    let temps = Temps(temps);
    for step in &recipe.steps {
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
            Step::Int(operation, [a, b]) => match operation.on_ints(temps.word(a), temps.word(b)) {
                Some(result) => value = result,
                None => return Outcome::Declined,
            },
            Step::Float(operation, [a, b]) => {
                value = heap.float(operation.on_floats(temps.float(a), temps.float(b)));
            }
            Step::FloatConstant(float) => value = heap.float(float),
            Step::IntToFloat(int) => value = heap.float(temps.int(int) as f64),
            Step::NewObject(shape) => value = heap.object(shape, case.allocation_site).word(),
            Step::Field(object, slot) => value = temps.object(object).field(slot),
            Step::SetField([object, stored], slot) => {
                heap.set_field(temps.object(object), slot, temps.word(stored));
            }
            Step::AddField([object, stored], slot, [_, shape]) => {
                heap.add_field(temps.object(object), shape, Slot::Inline(slot), temps.word(stored));
            }
            Step::Element([object, key]) => {
                let (object, key) = (temps.object(object), temps.int(key));
                value = heap.element(object, key);
                note_element(case, object.vector().covers(key), value != Word::HOLE);
            }
            Step::SetElement([object, key, stored]) => {
                let stored =
                    heap.set_element(temps.object(object), temps.int(key), temps.word(stored));
                note_element(case, stored == Stored::Dense, stored == Stored::Sparse);
                if stored == Stored::AddedSparse {
                    case.elements.update(|seen| ElementProfile { added_sparse: true, ..seen });
                }
            }
            Step::Property([object, key]) => {
                value = heap.property(temps.object(object), temps.string(key))
            }
            Step::SetProperty([object, key, stored]) => {
                heap.set_property(temps.object(object), temps.string(key), temps.word(stored));
            }
            Step::StringsEqual([a, b]) => {
                value = Word::bool(heap.strings_equal(temps.string(a), temps.string(b)));
            }
            Step::ClassOf(object) => value = heap.shapes.class(temps.object(object).shape()),
            Step::IsConstant(_) => value = Word::TRUE,
            Step::Native(ref native, ref inputs) => {
                // The operands stand after the temps meanwhile, which spares a copy.
                let count = temps.0.len();
                for &input in inputs {
                    temps.0.push(temps.word(input));
                }
                value = native.call(world, &temps.0[count..]);
                temps.0.truncate(count);
                if value == Word::FAILED {
                    return Outcome::Finished(value);
                }
            }
            Step::Reenter(..) | Step::Call(..) => return Outcome::Transfers,
        }
        temps.0.push(value);
    }
    Outcome::Finished(temps.word(recipe.result))
}
