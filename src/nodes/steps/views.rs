//! The primitives of views, from which `engine` makes the cases that read the host's data.

use super::{Steps, Term};
use crate::heap::{Arithmetic, HostRead, View, ViewPart, Word};
use crate::nodes::{Step, Test};

impl Steps {
    /// The word must be no pointer.
    pub(crate) fn immediate(&mut self, word: Word) -> Term {
        assert!(!word.is_pointer());
        self.push(Step::Immediate(word))
    }

    /// Declines unless the value is a view.
    pub(crate) fn view_part(&mut self, view: Term, part: ViewPart) -> Term {
        let view = self.temp(view);
        self.guard(Test::View, [view; 2], true);
        self.push(Step::ViewPart(view, part))
    }

    pub(crate) fn new_view(&mut self, parts: [Term; View::PARTS]) -> Term {
        let inputs = parts.map(|part| self.temp(part));
        self.push(Step::NewView(inputs))
    }

    pub(crate) fn stamp(&mut self) -> Term {
        self.push(Step::Stamp)
    }

    /// On integers that are addresses in the host's memory, or offsets into it.
    pub(crate) fn address_arithmetic(&mut self, operation: Arithmetic, a: Term, b: Term) -> Term {
        let inputs = [self.temp(a), self.temp(b)];
        self.push(Step::Address(operation, inputs))
    }
}

#[expect(unsafe_code, reason = "the caller vouches for what the steps will read")]
impl Steps {
    /// # Safety
    /// Whenever the guards so far pass, the address must suit
    /// [`Heap::read_host`](crate::heap::Heap::read_host).
    pub(crate) unsafe fn read_host(&mut self, read: HostRead, address: Term) -> Term {
        let address = self.temp(address);
        self.push(Step::Host(read, address))
    }

    /// # Safety
    /// Whenever the guards so far pass, these must be the address and the length of a `str` of at most
    /// [`MAX_HOST_TEXT_BYTES`](crate::heap::MAX_HOST_TEXT_BYTES), which stays while `keeper` lives and the stamp
    /// does not change.
    pub(crate) unsafe fn host_text(&mut self, address: Term, length: Term, keeper: Term) -> Term {
        let inputs = [address, length, keeper].map(|term| self.temp(term));
        self.push(Step::HostText(inputs))
    }
}
