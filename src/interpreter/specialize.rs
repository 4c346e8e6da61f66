//! What a node does when none of its cases accepts its operands.

use std::rc::Rc;
use std::sync::Arc;

use super::evaluate::{Outcome, evaluate};
use super::{Machine, quicken};
use crate::arena::Pinned;
use crate::bytecode::Pc;
use crate::calls::{Body, Case};
use crate::diagnostics::Error;
use crate::heap::Word;
use crate::nodes::{Failure, Maker, Miss, Value, catch_panic};

impl Machine {
    /// Activates the first specialization that accepts the inputs in `self.temps`, and evaluates
    /// it. Without one, makes the operation's error.
    #[cold]
    pub(super) fn specialize(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        inputs: usize,
    ) -> Result<(Rc<Case>, Outcome), Error> {
        let inputs = self.temps[..inputs].to_vec();
        if body.cases(pc).iter().any(|case| case.is_stale()) {
            body.respecialize(pc, |_, cases| cases.retain(|case| !case.is_stale()));
        }
        let operation = &body.bytecode.operation(pc).0;
        for (index, specialization) in operation.specializations.iter().enumerate() {
            let Some(case) = self.new_case(body, pc, index, &inputs)? else { continue };
            let outcome = evaluate(&mut self.world, &case, &mut self.temps);
            if matches!(outcome, Outcome::Declined) {
                continue;
            }
            let case = Rc::new(case);
            body.respecialize(pc, |state, cases| {
                state.replaced |= specialization.replaces;
                cases.retain(|case| state.replaced & 1 << case.specialization == 0);
                let position = cases.partition_point(|case| case.specialization <= index);
                cases.insert(position, Rc::clone(&case));
            });
            if !case.cached.is_empty() {
                self.registry.watch_body(body);
            }
            quicken::quicken(&body, pc);
            return Ok((case, outcome));
        }
        if !body.state(pc).has_fallen_back {
            body.respecialize(pc, |state, _| state.has_fallen_back = true);
            quicken::quicken(&body, pc);
        }
        Err(self.fall_back(body, pc, &inputs))
    }

    /// A case of this specialization, if the node may have one more.
    fn new_case(
        &mut self,
        body: Pinned<Body>,
        pc: Pc,
        index: usize,
        inputs: &[Word],
    ) -> Result<Option<Case>, Error> {
        let operation = &body.bytecode.operation(pc).0;
        let specialization = &operation.specializations[index];
        let limit = if let Maker::Cached { limit, .. } = specialization.maker { limit } else { 1 };
        let count = body.cases(pc).iter().filter(|case| case.specialization == index).count();
        if count >= limit || body.state(pc).replaced & 1 << index != 0 {
            return Ok(None);
        }
        let malformed = |mistake: String| operation.malformed(&specialization.name, &mistake);
        let built = catch_panic(|| match &specialization.maker {
            Maker::Fixed(recipe) => Ok(Some((Arc::clone(recipe), Vec::new()))),
            Maker::Described(describe) => {
                let operands = inputs.len() - usize::from(operation.is_named);
                let recipe = operation.describe(describe, operands).map_err(malformed)?;
                Ok(Some((Arc::new(recipe), Vec::new())))
            }
            Maker::Cached { build, .. } => self.world.scope(|cx| {
                let mut miss = Miss::new(cx, inputs, operation.is_named);
                let Some(result) = build(&mut miss) else { return Ok(None) };
                let (recipe, cached) = miss.finish(result).map_err(malformed)?;
                Ok(Some((Arc::new(recipe), cached)))
            }),
        })?;
        Ok(built.map(|(recipe, cached)| Case::new(&mut self.world.heap, index, recipe, &cached)))
    }

    fn fall_back(&mut self, body: Pinned<Body>, pc: Pc, inputs: &[Word]) -> Error {
        let (operation, location) = (body.bytecode.operation(pc), body.bytecode.location(pc));
        self.world.scope(|cx| {
            let mut operands: Vec<_> = inputs.iter().copied().map(Value::new).collect();
            let name = operands.pop_if(|_| operation.0.is_named).and_then(|name| cx.text(name));
            let Some(fallback) = &operation.0.fallback else {
                let kinds: Vec<_> = operands.iter().map(|operand| operand.kind()).collect();
                return Error::guest(format!(
                    "`{}` is not defined for {kinds:?}",
                    operation.name()
                ));
            };
            let failure = Failure { operands: &operands, name, location };
            catch_panic(|| Ok(fallback(cx, &failure))).unwrap_or_else(|panic| panic)
        })
    }
}
