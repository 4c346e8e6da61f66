//! Keeps a piece of code's exits as a stream of small numbers.
//!
//! Unpacked, they take several times the memory of the code itself, and most are never looked at.

use std::cell::OnceCell;
use std::sync::Arc;

use super::exit::{Exit, Removed, Source, Suspect};
use super::ir::{ExitKind, FrameShape};
use crate::arena::Set;
use crate::bytecode::Register;
use crate::heap::Wrapping;

/// In each byte of a number, low bits first, this bit says that more follow.
const MORE: u8 = 0x80;

pub(super) struct PackedExits {
    numbers: Box<[u8]>,
    /// The distinct ones, which the stream names by their indices.
    kinds: Box<[ExitKind]>,
    sources: Box<[Source]>,
    body_addresses: Box<[usize]>,
    /// Where each exit's numbers start.
    starts: Box<[u32]>,
    /// Empty unless somebody watches the code.
    suspects: Box<[Option<Box<Suspect>>]>,
    unpacked: OnceCell<Box<[OnceCell<Box<Exit>>]>>,
}

impl PackedExits {
    pub(super) fn new(exits: Vec<Exit>) -> Self {
        let mut packer = Packer::default();
        let starts = exits.iter().map(|exit| packer.exit(exit)).collect();
        let is_watched = exits.iter().any(|exit| exit.suspect.is_some());
        Self {
            numbers: packer.numbers.into(),
            kinds: packer.kinds.into_iter().collect(),
            sources: packer.sources.into_iter().collect(),
            body_addresses: packer.body_addresses.into_iter().collect(),
            starts,
            suspects: exits.iter().filter(|_| is_watched).map(|it| it.suspect.clone()).collect(),
            unpacked: OnceCell::new(),
        }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &Exit {
        let unpacked =
            self.unpacked.get_or_init(|| self.starts.iter().map(|_| OnceCell::new()).collect());
        unpacked[index].get_or_init(|| self.unpack(index))
    }

    #[cold]
    fn unpack(&self, index: usize) -> Box<Exit> {
        let mut reader = Unpacker { exits: self, position: self.starts[index] as usize };
        Box::new(Exit {
            kind: self.kinds[reader.number()],
            frame: reader.frame(),
            values: reader.sources(),
            roots: reader.sources(),
            objects: (0..reader.number()).map(|_| reader.removed()).collect(),
            suspect: self.suspects.get(index).cloned().flatten(),
        })
    }

    /// About its memory.
    pub(super) fn bytes(&self) -> usize {
        self.numbers.len()
            + size_of_val(&*self.kinds)
            + size_of_val(&*self.sources)
            + self.starts.len() * size_of::<(u32, usize)>()
            + self.suspects.len() * size_of::<Suspect>()
    }
}

#[derive(Default)]
struct Packer {
    numbers: Vec<u8>,
    kinds: Set<ExitKind>,
    sources: Set<Source>,
    body_addresses: Set<usize>,
}

impl Packer {
    fn number(&mut self, mut number: usize) {
        while number >= MORE.into() {
            self.numbers.push(number as u8 | MORE);
            number >>= 7;
        }
        self.numbers.push(number as u8);
    }

    /// Returns where it starts.
    fn exit(&mut self, exit: &Exit) -> u32 {
        let (start, (kind, _)) = (self.numbers.len(), self.kinds.insert_full(exit.kind));
        self.number(kind);
        self.frame(&exit.frame);
        self.sources(&exit.values);
        self.sources(&exit.roots);
        self.number(exit.objects.len());
        exit.objects.iter().for_each(|object| self.removed(object));
        start as u32
    }

    /// Innermost first. The depth tells whether a caller follows.
    fn frame(&mut self, innermost: &FrameShape) {
        for it in innermost.chain() {
            let flags = [it.is_observable, it.keeps_function, it.is_tail_called];
            let flags = flags.into_iter().rfold(0, |bits, flag| bits << 1 | usize::from(flag));
            let (body, _) = self.body_addresses.insert_full(it.body_address);
            let numbers = [it.depth, flags, it.activation, body, it.pc, it.first_value];
            let registers = it.registers.iter().map(|register| register.index());
            let all = numbers.into_iter().chain([it.registers.len()]).chain(registers);
            all.for_each(|number| self.number(number));
        }
    }

    fn sources(&mut self, sources: &[Source]) {
        self.number(sources.len());
        for &source in sources {
            let (index, _) = self.sources.insert_full(source);
            self.number(index);
        }
    }

    fn removed(&mut self, removed: &Removed) {
        let (Removed::Cell(_, parts)
        | Removed::Text(parts)
        | Removed::HostText(parts)
        | Removed::Int(_, parts)
        | Removed::Number(parts)) = removed;
        self.sources(parts);
        match *removed {
            Removed::Text(_) => self.number(0),
            Removed::HostText(_) => self.number(1),
            Removed::Number(_) => self.number(2),
            Removed::Int(operation, _) => {
                self.number(3);
                self.number(
                    Wrapping::QUICK.iter().position(|&it| it == operation).expect("none divides"),
                );
            }
            Removed::Cell(header, _) => {
                self.number(4);
                self.number(header as usize);
            }
        }
    }
}

/// Reads what a [`Packer`] wrote, in the same order.
struct Unpacker<'u> {
    exits: &'u PackedExits,
    position: usize,
}

impl Unpacker<'_> {
    fn number(&mut self) -> usize {
        let rest = &self.exits.numbers[self.position..];
        let length = 1 + rest.iter().take_while(|&&byte| byte >= MORE).count();
        self.position += length;
        rest[..length].iter().rfold(0, |number, &byte| number << 7 | usize::from(byte & !MORE))
    }

    fn frame(&mut self) -> FrameShape {
        let [depth, flags, activation, body, pc, first_value, count] =
            std::array::from_fn(|_| self.number());
        let [is_observable, keeps_function, is_tail_called] =
            std::array::from_fn(|bit| flags >> bit & 1 != 0);
        FrameShape {
            registers: (0..count).map(|_| Register(self.number() as u16)).collect(),
            caller: (depth > 1).then(|| Arc::new(self.frame())),
            body_address: self.exits.body_addresses[body],
            activation,
            is_observable,
            keeps_function,
            is_tail_called,
            depth,
            pc,
            first_value,
        }
    }

    fn sources(&mut self) -> Box<[Source]> {
        (0..self.number()).map(|_| self.exits.sources[self.number()]).collect()
    }

    fn removed(&mut self) -> Removed {
        let parts = self.sources();
        match self.number() {
            0 => Removed::Text(parts),
            1 => Removed::HostText(parts),
            2 => Removed::Number(parts),
            3 => Removed::Int(Wrapping::QUICK[self.number()], parts),
            _ => Removed::Cell(self.number() as u64, parts),
        }
    }
}
