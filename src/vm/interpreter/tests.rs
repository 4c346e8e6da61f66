//! Each generated opcode against `evaluate`, which has the meaning of its step.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::bytecode::{Forms, Opcode};
use crate::calls::Target;
use crate::heap::Word;
use crate::nodes::{Arithmetic, Comparison, Kinds, Operation, RootBuilder, Specialization};
use crate::vm::Machine;
use crate::{Engine, Handle, Options, Program, Source, Tier};

#[derive(Clone, Copy, Debug)]
enum Number {
    Int(i64),
    Float(f64),
}

#[derive(Clone, Copy, Debug)]
enum Primitive {
    Arithmetic(Arithmetic),
    Comparison { comparison: Comparison, is_negated: bool, branches: bool },
}

/// One way to use a primitive, which decides its opcode.
#[derive(Clone, Copy, Debug)]
struct Use {
    primitive: Primitive,
    on_floats: bool,
    has_constant: bool,
}

impl Use {
    fn all() -> Vec<Self> {
        let mut primitives: Vec<_> =
            Forms::ARITHMETIC.iter().copied().map(Primitive::Arithmetic).collect();
        let pairs = [(false, false), (false, true), (true, false), (true, true)];
        for &comparison in Forms::COMPARISONS {
            primitives.extend(pairs.map(|(is_negated, branches)| Primitive::Comparison {
                comparison,
                is_negated,
                branches,
            }));
        }
        let uses = |primitive| {
            pairs.map(|(on_floats, has_constant)| Self { primitive, on_floats, has_constant })
        };
        primitives.into_iter().flat_map(uses).collect()
    }

    /// A second step that changes nothing keeps the operation from getting an opcode of its own.
    fn operation(self, has_second_step: bool) -> Operation {
        let specialization = Specialization::new("only", move |steps| {
            let [a, b] =
                steps.expect_operands([if self.on_floats { Kinds::FLOAT } else { Kinds::INT }; 2]);
            let mut result = match (self.primitive, self.on_floats) {
                (Primitive::Arithmetic(operation), false) => steps.int_arithmetic(operation, a, b),
                (Primitive::Arithmetic(operation), true) => steps.float_arithmetic(operation, a, b),
                (Primitive::Comparison { comparison, .. }, false) => {
                    steps.compare_ints(comparison, a, b)
                }
                (Primitive::Comparison { comparison, .. }, true) => {
                    steps.compare_floats(comparison, a, b)
                }
            };
            if matches!(self.primitive, Primitive::Comparison { is_negated: true, .. }) {
                result = steps.not(result);
            }
            if has_second_step { steps.reading([result], |_, [result]| Ok(result)) } else { result }
        });
        Operation::builder("primitive", 2).with(specialization).build().unwrap()
    }

    /// The results for each pair, and the opcodes that the function had after each.
    fn run(
        self,
        has_second_step: bool,
        firsts: &[Number],
        second: Number,
    ) -> (Vec<String>, Vec<Opcode>) {
        let mut tree = RootBuilder::new("f", &Source::new("test", ""));
        let [a, b] = ["a", "b"].map(|name| tree.parameter(name));
        let operands = [
            tree.get(a),
            match second {
                Number::Int(int) if self.has_constant => tree.int(int),
                Number::Float(float) if self.has_constant => tree.float(float),
                _ => tree.get(b),
            },
        ];
        let mut body = tree.operation(&self.operation(has_second_step), &operands);
        if matches!(self.primitive, Primitive::Comparison { branches: true, .. }) {
            let [then, otherwise] = [1, 2].map(|int| tree.int(int));
            body = tree.if_else(body, then, otherwise);
        }
        let mut engine = Engine::new(&Options::default().tier(Tier::Interpreter));
        engine
            .load(&Program::builder().function(tree.finish(body).unwrap()).build().unwrap())
            .unwrap();
        let function = engine.global("f").unwrap();
        let (mut results, mut opcodes) = (Vec::new(), Vec::new());
        for &first in firsts {
            let arguments = [first, second].map(|number| keep(&mut engine, number));
            let result = engine.call(&function, &arguments);
            engine.as_one_call(|caller| {
                let world = &caller.machine.downcast_mut::<Machine>().unwrap().world;
                results
                    .push(format!("{:?}", result.map(|result| world.open(&result).unwrap()).ok()));
                let target =
                    Target::of(world.open(&function).unwrap().as_function().unwrap().code());
                opcodes.extend(target.body.get().unwrap().code.iter().map(|it| it.get().opcode));
            });
        }
        (results, opcodes)
    }
}

fn keep(engine: &mut Engine, number: Number) -> Handle {
    engine.scope(|cx| match number {
        Number::Int(int) => cx.keep(cx.int(int)),
        Number::Float(float) => cx.keep(cx.float(float)),
    })
}

/// Mostly of the wanted kind, and often at an edge.
fn numbers(are_floats: bool) -> impl Strategy<Value = Number> {
    let edges = [Word::MIN_INT, Word::MAX_INT, 1 << 31, -(1 << 31)];
    let near_edge =
        (prop::sample::select(edges.to_vec()), -1..=1_i64).prop_map(|(edge, offset)| edge + offset);
    let ints = prop_oneof![3 => -4..=4_i64, 1 => near_edge, 1 => Word::MIN_INT..=Word::MAX_INT];
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e38, 1e200];
    let floats = prop_oneof![3 => (-4..=4).prop_map(|halves| f64::from(halves) / 2.0), 2 => prop::sample::select(special.to_vec())];
    let (int_weight, float_weight) = if are_floats { (1, 12) } else { (12, 1) };
    prop_oneof![int_weight => ints.prop_map(Number::Int), float_weight => floats.prop_map(Number::Float)]
}

#[test]
fn each_generated_opcode_computes_what_its_step_does() {
    let seen = std::cell::RefCell::new(Vec::new());
    for (seed, usage) in (0..).zip(Use::all()) {
        let config = Config {
            cases: 16,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..Config::default()
        };
        let operands =
            (prop::collection::vec(numbers(usage.on_floats), 24), numbers(usage.on_floats));
        let agrees = |(firsts, second): (Vec<Number>, Number)| {
            let (results, opcodes) = usage.run(false, &firsts, second);
            let (expected, general) = usage.run(true, &firsts, second);
            prop_assert_eq!(results, expected, "{:?}", usage);
            seen.borrow_mut()
                .extend(opcodes.into_iter().filter(|opcode| !general.contains(opcode)));
            Ok(())
        };
        TestRunner::new(config).run(&operands, agrees).unwrap();
    }
    let arithmetic = Forms::ARITHMETIC.iter().map(|&operation| Forms::of_arithmetic(operation));
    let comparisons = Forms::COMPARISONS
        .iter()
        .flat_map(|&it| [false, true].map(|branches| Forms::of_comparison(it, branches)));
    for opcode in
        arithmetic.chain(comparisons).flat_map(|forms| [forms.on_ints, forms.on_floats]).flatten()
    {
        assert!(seen.borrow().contains(&opcode), "{opcode:?} was never compared");
    }
}
