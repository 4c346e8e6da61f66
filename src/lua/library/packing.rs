//! `string.pack`, `string.unpack` and `string.packsize`.

use tuber::nodes::{Kinds, Miss, Reservation, Term};
use tuber::{Error, Value};

use super::module::{Entry, pure};
use super::string::{offset_by, small_integer, start_offset};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, require};
use crate::lua::runtime::builtin::CallSite;
use crate::lua::runtime::fault::{bad_argument, failure};
use crate::lua::runtime::value::{MAX_RESULTS, from_number};
use crate::lua::text::number::Number;
use crate::lua::text::pack;

pub(super) const FUNCTIONS: &[Entry] = &[
    pure("pack", pack),
    pure("packsize", pack_size),
    pure("unpack", unpack).inlined(inline_unpack),
];

const NANOSECONDS_PER_OPTION: usize = 20;

/// The longest format that a call site turns into steps.
const MAX_INLINED_FORMAT: usize = 64;

/// Below this size, memory needs no reservation.
const FREE_BYTES: usize = 1024;

struct Call<'r, 'a> {
    args: Args<'r, 'a>,
    results: smallvec::SmallVec<[Value<'a>; 32]>,
    scratch: Option<Reservation>,
}

impl<'r, 'a> Call<'r, 'a> {
    #[inline(always)]
    fn new(args: Args<'r, 'a>) -> Self {
        Self { args, results: Default::default(), scratch: None }
    }

    #[inline(always)]
    fn add(&mut self, result: Value<'a>) -> Result<(), Error> {
        self.results.push(result);
        if self.results.len() < MAX_RESULTS {
            Ok(())
        } else {
            Err(failure("stack overflow (too many results)"))
        }
    }
}

fn format_of<'a>(args: Args<'_, 'a>) -> Result<&'a [u8], Error> {
    let format = args.bytes(1)?;
    args.cx.charge_work(NANOSECONDS_PER_OPTION * format.len()).map(|()| format)
}

fn pack<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    args.cx.byte_string(&pack::pack(format_of(args)?, &mut Call::new(args))?)
}

fn pack_size<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    Ok(args.cx.int(pack::size(format_of(args)?, &mut Call::new(args))? as i64))
}

fn unpack<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (format, data, mut call) = (format_of(args)?, args.bytes(2)?, Call::new(args));
    let offset = start_offset(args.integer_or(3, 1)?, data.len());
    require(offset <= data.len(), 3, "initial position out of string")?;
    args.cx.note_read(args.get(2))?;
    // Each option can give a value, in a list that doubles as it grows.
    pack::Arguments::charge(&mut call, 16 * format.len().min(MAX_RESULTS))?;
    let end = pack::unpack(format, data, offset, &mut call)?;
    call.results.push(args.cx.int(end as i64 + 1));
    args.cx.tuple(&call.results)
}

/// For a site that always has the same format, of integers only.
fn inline_unpack(miss: &mut Miss<'_, '_>, site: &CallSite<'_>) -> Option<Term> {
    let (format, data, position) = match *site.arguments {
        [format, data] => (format, data, None),
        [format, data, position] => (format, data, Some(position)),
        _ => return None,
    };
    let seen = [miss
        .value(format)
        .filter(|it| it.byte_count().is_some_and(|it| it <= MAX_INLINED_FORMAT))?];
    let args = &Arguments::new(miss.context(), &seen);
    let (integers, size) = pack::plain_integers(format_of(args).ok()?, &mut Call::new(args))
        .filter(|&(_, size)| size > 0)?;
    miss.pin(format)?;
    let data = miss.expect(data, Kinds::STRING);
    let position = match position {
        Some(position) => small_integer(miss, position)?.0,
        None => miss.int(1),
    };
    let (index, last) =
        (offset_by(miss, position, -1), offset_by(miss, position, i64::from(size) - 2));
    // Fillers must be there too.
    miss.byte(data, index);
    miss.byte(data, last);
    let mut results: Vec<_> =
        integers.into_iter().map(|it| miss.packed_int(data, index, it)).collect();
    results.push(offset_by(miss, position, size.into()));
    Some(site.results(miss, &results))
}

impl pack::Faults for Call<'_, '_> {
    type Error = Error;

    fn error(&mut self, message: String) -> Error {
        failure(message)
    }

    fn bad_argument(&mut self, position: usize, message: String) -> Error {
        bad_argument(position, message)
    }
}

impl<'a> pack::Arguments<'a> for Call<'_, 'a> {
    fn integer(&mut self, position: usize) -> Result<i64, Error> {
        self.args.integer(position)
    }

    fn float(&mut self, position: usize) -> Result<f64, Error> {
        self.args.float(position)
    }

    fn bytes(&mut self, position: usize) -> Result<&'a [u8], Error> {
        self.args.bytes(position)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        if bytes > FREE_BYTES {
            self.args.cx.charge_work(bytes)?;
            self.scratch = Some(self.args.cx.charge_bytes(bytes)?);
        }
        Ok(())
    }
}

impl pack::Sink for Call<'_, '_> {
    #[inline(always)]
    fn number(&mut self, number: Number) -> Result<(), Error> {
        self.add(from_number(self.args.cx, number))
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.add(self.args.cx.byte_string(bytes)?)
    }
}
