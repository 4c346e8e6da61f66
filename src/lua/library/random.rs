//! `math.random`, from the generator xoshiro256** that the manual names. A seed gives the numbers that it
//! gives in PUC Lua.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

use super::module::{Entry, native, pure};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, require};
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::fault::failure;

pub(super) const FUNCTIONS: &[Entry] =
    &[pure("random", random), native("randomseed", Native::Acting(random_seed))];

struct Generator(Cell<[u64; 4]>);

fn any_seed() -> [i64; 2] {
    [0, 1].map(|index| RandomState::new().hash_one(index).cast_signed())
}

impl Default for Generator {
    fn default() -> Self {
        let generator = Self(Cell::default());
        generator.seed(any_seed());
        generator
    }
}

impl Generator {
    fn seed(&self, [first, second]: [i64; 2]) {
        self.0.set([first.cast_unsigned(), 0xFF, second.cast_unsigned(), 0]);
        // The first numbers would show the seed.
        (0..16).for_each(|_| _ = self.next());
    }

    fn next(&self) -> u64 {
        let [a, b, c, d] = self.0.get();
        self.0.set([a ^ b ^ d, a ^ b ^ c, a ^ c ^ b << 17, (b ^ d).rotate_left(45)]);
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// Draws again until the low bits are in range, so that each number is as likely.
    fn up_to(&self, most: u64) -> u64 {
        let mask = u64::MAX.unbounded_shr(most.leading_zeros());
        std::iter::repeat_with(|| self.next() & mask).find(|&drawn| drawn <= most).unwrap_or(0)
    }
}

fn random<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let generator = args.cx.state::<Generator>();
    let (least, most) = match args.values.len() {
        0 => return Ok(args.cx.float((generator.next() >> 11) as f64 / (1_u64 << 53) as f64)),
        1 if args.integer(1)? == 0 => return Ok(args.cx.int(generator.next().cast_signed())),
        1 => (1, args.integer(1)?),
        2 => (args.integer(1)?, args.integer(2)?),
        _ => return Err(failure("wrong number of arguments")),
    };
    require(least <= most, 1, "interval is empty")?;
    Ok(args.cx.int(least.wrapping_add_unsigned(generator.up_to(most.abs_diff(least)))))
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
