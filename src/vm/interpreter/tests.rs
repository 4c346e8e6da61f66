//! Each opcode of arithmetic or comparison against `evaluate`, which has the meaning of its step.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::bytecode::{Forms, Opcode};
use crate::calls::Target;
use crate::heap::Word;
use crate::nodes::{
    Arithmetic, Comparison, Kinds, Operation, OperationBuilder, RootBuilder, Specialization, Steps,
    Term,
};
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

#[derive(Clone, Copy, Debug)]
enum Takes {
    Ints,
    Floats,
    FloatAndInt,
    Any,
}

/// One way to use a primitive, which decides its opcode.
#[derive(Clone, Copy, Debug)]
struct Use {
    primitive: Primitive,
    takes: Takes,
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
        let takings = [Takes::Ints, Takes::Floats, Takes::FloatAndInt, Takes::Any];
        let uses = |primitive| {
            takings.map(|takes| {
                [false, true].map(|has_constant| Self { primitive, takes, has_constant })
            })
        };
        primitives.into_iter().flat_map(uses).flatten().collect()
    }

    /// A second step that changes nothing keeps the operation from getting an opcode of its own.
    fn operation(self, has_second_step: bool) -> Operation {
        let [int, float] = [Kinds::INT, Kinds::FLOAT];
        let pairs: &[_] = match self.takes {
            Takes::Ints => &[[int; 2]],
            Takes::Floats => &[[float; 2]],
            Takes::FloatAndInt => &[[float, int]],
            Takes::Any => &[[int; 2], [float; 2], [float, int], [int, float]],
        };
        let specialization = |&kinds: &[Kinds; 2]| {
            Specialization::new(&format!("{kinds:?}"), move |steps| {
                let result = self.steps(steps, kinds);
                if has_second_step { steps.reading([result], |_, [it]| Ok(it)) } else { result }
            })
        };
        let builder = Operation::builder("primitive", 2);
        pairs.iter().map(specialization).fold(builder, OperationBuilder::with).build().unwrap()
    }

    fn steps(self, steps: &mut Steps, kinds: [Kinds; 2]) -> Term {
        let (operands, on_floats) = (steps.expect_operands(kinds), kinds.contains(&Kinds::FLOAT));
        let [a, b] = [0, 1].map(|index| match self.primitive {
            _ if !on_floats || kinds[index] == Kinds::FLOAT => operands[index],
            Primitive::Arithmetic(_) => steps.int_to_float(operands[index]),
            Primitive::Comparison { .. } => steps.int_to_exact_float(operands[index]),
        });
        match self.primitive {
            Primitive::Arithmetic(operation) if on_floats => {
                steps.float_arithmetic(operation, a, b)
            }
            Primitive::Arithmetic(operation) => steps.int_arithmetic(operation, a, b),
            Primitive::Comparison { comparison, is_negated, .. } => {
                let compare = if on_floats { Steps::compare_floats } else { Steps::compare_ints };
                let holds = compare(steps, comparison, a, b);
                if is_negated { steps.not(holds) } else { holds }
            }
        }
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

/// They are often at an edge.
fn numbers([int_weight, float_weight]: [u32; 2]) -> impl Strategy<Value = Number> {
    let edges = [Word::MIN_INT, Word::MAX_INT, 1 << 31, -(1 << 31), 1 << 53, -(1 << 53)];
    let near_edge =
        (prop::sample::select(edges.to_vec()), -1..=1_i64).prop_map(|(edge, offset)| edge + offset);
    let ints = prop_oneof![3 => -4..=4_i64, 1 => near_edge, 1 => Word::MIN_INT..=Word::MAX_INT];
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e38, 1e200];
    let floats = prop_oneof![3 => (-4..=4).prop_map(|halves| f64::from(halves) / 2.0), 2 => prop::sample::select(special.to_vec())];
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
        let (ints, floats) = ([12, 1], [1, 12]);
        let [first, second] = match usage.takes {
            Takes::Ints => [ints; 2],
            Takes::Floats => [floats; 2],
            Takes::FloatAndInt => [floats, ints],
            Takes::Any => [[1; 2]; 2],
        };
        let operands = (prop::collection::vec(numbers(first), 24), numbers(second));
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
    let generated = arithmetic.chain(comparisons).flat_map(|it| [it.on_ints, it.on_floats]);
    for opcode in generated.flatten().chain([Opcode::Calculate, Opcode::CalculateConstant]) {
        assert!(seen.borrow().contains(&opcode), "{opcode:?} was never compared");
    }
}
