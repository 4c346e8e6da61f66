//! `string.format`.

use tuber::{Error, Kind, Value};

use super::module::{Intrinsic, reading};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, require};
use crate::lua::runtime::buffer::Buffer;
use crate::lua::runtime::fault::{bad_argument, failure};
use crate::lua::runtime::meta::display;
use crate::lua::runtime::value::{address, as_number};
use crate::lua::text::format::{
    MAX_NUMBER_BYTES, Piece, QUOTED_BYTES_PER_BYTE, Takes, pieces, quote_number, quote_string,
};

pub(super) const INTRINSICS: &[(&str, Intrinsic)] = &[
    ("format", Intrinsic::Shortcut(format)),
    ("positions_of_strings", reading(positions_of_strings)),
];

/// About what the slowest conversion of a number takes.
const CONVERSION_NANOSECONDS: usize = 300;

/// `None` if `%s` meets a value that has a metamethod for it.
pub(super) fn format<'a>(args: Args<'_, 'a>) -> Result<Option<Value<'a>>, Error> {
    let (cx, mut text, mut position) = (args.cx, Buffer::default(), 1);
    let format = args.bytes(1)?;
    cx.charge_work(2 * format.len())?;
    for piece in pieces(format) {
        if let Ok(Piece::Literal(literal)) = piece {
            text.push(cx, literal)?;
            continue;
        }
        position += 1;
        require(position <= args.values.len(), position, "no value")?;
        let (Piece::Spec(spec), value) = (piece.map_err(failure)?, args.get(position)) else {
            continue;
        };
        cx.charge_work(CONVERSION_NANOSECONDS)?;
        let out = text.with_room(cx, MAX_NUMBER_BYTES)?;
        match spec.takes() {
            Takes::Integer => spec.write_integer(out, args.integer(position)?),
            Takes::Float => spec.write_float(out, args.float(position)?),
            Takes::Pointer => {
                spec.write_text(out, address(cx, value)?.as_deref().unwrap_or("(null)").as_bytes())
            }
            Takes::String => {
                let string =
                    if value.kind() == Kind::String { Some(value) } else { display(cx, value)? };
                let Some(bytes) = string.map_or(Ok(None), |string| cx.bytes(string))? else {
                    return Ok(None);
                };
                cx.charge_work(bytes.len() / 4)?;
                require(spec.is_plain() || !bytes.contains(&0), position, "string contains zeros")?;
                spec.write_text(text.with_room(cx, bytes.len().max(MAX_NUMBER_BYTES))?, bytes);
            }
            Takes::Quoted => match (cx.bytes(value)?, as_number(value), value.kind()) {
                (Some(bytes), ..) => quote_string(
                    text.with_room(cx, QUOTED_BYTES_PER_BYTE * bytes.len() + 2)?,
                    bytes,
                ),
                (_, Some(number), _) => quote_number(out, number),
                (.., Kind::Null | Kind::Bool) => out
                    .extend(value.as_bool().map_or("nil".to_owned(), |it| it.to_string()).bytes()),
                _ => return Err(bad_argument(position, "value has no literal form")),
            },
        }
    }
    text.to_result(cx).map(Some)
}

/// The positions of the arguments that a format takes with `%s`.
fn positions_of_strings<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let format = args.bytes(1)?;
    let _scratch = args.cx.charge_bytes(8 * format.len())?;
    let specs = pieces(format)
        .filter_map(|piece| if let Ok(Piece::Spec(spec)) = piece { Some(spec) } else { None });
    let positions = (2..).zip(specs).filter(|(_, spec)| spec.takes() == Takes::String);
    args.cx.tuple(&positions.map(|(position, _)| args.cx.int(position)).collect::<Vec<_>>())
}
