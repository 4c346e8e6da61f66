//! `math.random`, from the generator xoshiro256** that the manual names. A seed gives the numbers that it
//! gives in PUC Lua.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;

use tuber::Error;
use tuber::nodes::{Comparison, Miss, Term};

use super::module::{Entry, native};
use crate::lua::operations::cache::whole_number;
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, require};
use crate::lua::runtime::builtin::{CallSite, Native};
use crate::lua::runtime::fault::failure;

pub(super) const FUNCTIONS: &[Entry] = &[
    native("random", Native::Acting(random)).inlined(inline_random),
    native("randomseed", Native::Acting(random_seed)),
];

/// How many numbers are made at a time.
const BATCH: usize = 64;

struct Generator {
    state: Cell<[u64; 4]>,
    /// Those from `drawn` on are the next numbers.
    batch: [Cell<u64>; BATCH],
    drawn: Cell<usize>,
}

fn any_seed() -> [i64; 2] {
    [0, 1].map(|index| RandomState::new().hash_one(index).cast_signed())
}

impl Default for Generator {
    fn default() -> Self {
        let generator = Self {
            state: Cell::default(),
            batch: [const { Cell::new(0) }; _],
            drawn: Cell::default(),
        };
        generator.seed(any_seed());
        generator
    }
}

impl Generator {
    fn seed(&self, [first, second]: [i64; 2]) {
        self.state.set([first.cast_unsigned(), 0xFF, second.cast_unsigned(), 0]);
        self.drawn.set(BATCH);
        self.refill();
        // The first numbers would show the seed.
        self.drawn.set(16);
    }

    /// Keeps the numbers that are yet to be drawn.
    #[inline(never)]
    fn refill(&self) {
        let (kept, mut state) = (&self.batch[self.drawn.take()..], self.state.get());
        self.batch.iter().zip(kept).for_each(|(place, number)| place.set(number.get()));
        for place in &self.batch[kept.len()..] {
            let [a, b, c, d] = state;
            state = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ b << 17, (b ^ d).rotate_left(45)];
            place.set(b.wrapping_mul(5).rotate_left(7).wrapping_mul(9));
        }
        self.state.set(state);
    }

    #[inline]
    fn ahead<const N: usize>(&self) -> &[Cell<u64>; N] {
        loop {
            match self.batch.get(self.drawn.get()..).and_then(<[_]>::first_chunk) {
                Some(numbers) => return numbers,
                None => self.refill(),
            }
        }
    }

    #[inline]
    fn next(&self) -> u64 {
        let [number] = self.ahead();
        self.drawn.update(|drawn| drawn + 1);
        number.get()
    }

    #[inline]
    fn fraction(&self) -> f64 {
        (self.next() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Draws until the low bits are in range, so that each number is as likely. A branch on each would often be
    /// mispredicted, so it looks at three together.
    #[inline]
    fn up_to(&self, most: u64) -> u64 {
        let mask = u64::MAX.unbounded_shr(most.leading_zeros());
        loop {
            let numbers = self.ahead::<3>();
            let [first, second, third] =
                [0, 1, 2].map(|index| (self.drawn.get() + index + 1, numbers[index].get() & mask));
            let earlier = |a: (usize, u64), b| select_unpredictable(a.1 <= most, a, b);
            let (drawn, number) = earlier(first, earlier(second, third));
            self.drawn.set(drawn);
            if number <= most {
                return number;
            }
        }
    }

    #[inline]
    fn between(&self, least: i64, most: i64) -> i64 {
        least.wrapping_add_unsigned(self.up_to(most.abs_diff(least)))
    }
}

fn random<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let generator = args.cx.state::<Generator>();
    if args.values.is_empty() {
        return Ok(args.cx.float(generator.fraction()));
    }
    // In PUC Lua a call that fails has drawn a number too.
    let interval = interval(args).inspect_err(|_| _ = generator.next())?;
    Ok(args.cx.int(match interval {
        Some((least, most)) => generator.between(least, most),
        None => generator.next().cast_signed(),
    }))
}

/// `None` for any integer.
fn interval(args: Args<'_, '_>) -> Result<Option<(i64, i64)>, Error> {
    let (least, most) = match args.values.len() {
        1 if args.integer(1)? == 0 => return Ok(None),
        1 => (1, args.integer(1)?),
        2 => (args.integer(1)?, args.integer(2)?),
        _ => return Err(failure("wrong number of arguments")),
    };
    require(least <= most, 1, "interval is empty").map(|()| Some((least, most)))
}

/// All guards come before the draw, since a case that declined after it would skip a number.
fn inline_random(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let bounds = match *site.arguments {
        [] => {
            return Some(
                miss.reading([], |cx, []| Ok(cx.float(cx.state::<Generator>().fraction()))),
            );
        }
        [most] => [miss.int(1), whole_number(miss, most)?],
        [least, most] => [whole_number(miss, least)?, whole_number(miss, most)?],
        _ => return None,
    };
    let is_interval = miss.compare_ints(Comparison::LessOrEqual, bounds[0], bounds[1]);
    miss.expect_true(is_interval);
    Some(miss.reading(bounds, |cx, bounds| {
        let [least, most] = bounds.map(|bound| bound.as_int().unwrap_or_default());
        Ok(cx.int(cx.state::<Generator>().between(least, most)))
    }))
}

fn random_seed<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let seed = match args.values {
        [] => any_seed(),
        _ => {
            let first = args.number(1)?;
            [first.to_int().unwrap_or(first.to_float().floor() as i64), args.integer_or(2, 0)?]
        }
    };
    args.cx.state::<Generator>().seed(seed);
    args.cx.tuple(&seed.map(|part| args.cx.int(part)))
}
