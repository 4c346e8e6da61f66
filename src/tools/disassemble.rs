//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use tuber::Span;
use tuber::nodes::Role;
use tuber::targets::{GuestFrame, Stretch};

const MAX_QUOTED_CHARACTERS: usize = 100;

/// An instruction on each line, after its offset, under a comment with the line that it comes from. Jumps
/// show offsets too. The instructions that are there only for the sampler are left out.
pub(super) fn disassemble(code: &[u8], stretches: &[Stretch]) -> String {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);
    let (mut text, mut stretches) = (String::new(), stretches.iter().peekable());
    // Jumps lead to a mark, so the instruction after one shows its offset.
    let (mut shown, mut due, mut mark_offset) = (String::new(), None, None);
    for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
        let mut is_mark = false;
        while let Some(stretch) = stretches.next_if(|it| it.offset as u64 <= instruction.ip()) {
            (due, is_mark) = (Some(stretch), stretch.is_marked);
        }
        let offset = *mark_offset.get_or_insert(instruction.ip());
        if is_mark {
            continue;
        }
        let comment = due.take().map(|stretch| comment(stretch.frame.as_ref()));
        if let Some(comment) = comment.filter(|comment| *comment != shown) {
            text += &comment;
            shown = comment;
        }
        text += &format!("{offset:#6x}  ");
        formatter.format(&instruction, &mut text);
        text.push('\n');
        mark_offset = None;
    }
    text
}

fn comment(frame: Option<&GuestFrame>) -> String {
    let Some(frame) = frame else { return "; back to the interpreter\n".into() };
    let (name, location) = (frame.name(), frame.location());
    if frame.role() != Role::Program {
        return format!("; {name}\n");
    }
    let (source, start) = (location.source(), location.span().start());
    // A line may be as long as its file.
    let near = source.location(Span::new(start.saturating_sub(MAX_QUOTED_CHARACTERS), start));
    let before = source.text()[near.span().start()..start].rsplit('\n').next().unwrap_or_default();
    let rest = source.text()[start - before.len()..].trim_start_matches([' ', '\t']).chars();
    let line: String = rest.take_while(|&it| it != '\n').take(MAX_QUOTED_CHARACTERS).collect();
    format!("; {name}, line {}: {line}\n", location.line())
}
