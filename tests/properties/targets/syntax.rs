//! A generated program: plain data, which the oracle walks, and which becomes nodes or SL.

use tuber::nodes::{Arithmetic, Comparison, Math, PackedInt, Wrapping};

use super::meddling::Meddling;
use super::setting::Setting;

/// The names of variables, globals and properties that the forms below refer to.
pub(crate) type Name = &'static str;

pub(crate) const TEXTS: [&str; 17] = [
    "a",
    "b",
    "",
    "world",
    "größe",
    "e0",
    "e1",
    "e2",
    "a text that is too long to be joined without a rope",
    "k",
    // The properties that hold collections, and the depth of a dive.
    "things",
    "counts",
    "many",
    "sums",
    "shapes",
    "grid",
    "depth",
];
/// How many properties [`Op::Fatten`] adds: more than a shape holds.
pub(crate) const FAT_KEYS: usize = 70;
/// How many labels a function has.
pub(crate) const LABELS: usize = 3;

#[derive(Clone)]
pub(crate) struct Script {
    pub(crate) functions: Vec<Function>,
    /// Other bodies for some of the functions.
    pub(crate) revisions: Vec<Function>,
    /// What the host does, after it has called `setup` for an object.
    pub(crate) steps: Vec<Step>,
    /// Whether functions may inspect the stack, so that all must keep their locals.
    pub(crate) is_observable: bool,
    pub(crate) has_table_conventions: bool,
    /// Whether each error prints the running strand's frames, and passes through `filter`.
    pub(crate) intercepts_errors: bool,
    pub(crate) setting: Setting,
}

#[derive(Clone)]
pub(crate) enum Step {
    /// Calls a function with a time and the object, and goes on if it fails.
    Call(String, i32),
    /// Calls `dive` with a depth and the object. The oracle does not know how many frames a language
    /// uses, so engines are compared only with each other. No other step reads what this changes.
    Dive(i32),
    Revise(usize),
    Collect,
    /// Meddles with each function whose name starts so, and with its clones.
    Meddle(Name, Meddling),
}

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// The captured variables, the parameters, and then the locals.
    pub(crate) variables: Vec<String>,
    pub(crate) captures: usize,
    pub(crate) parameters: usize,
    pub(crate) traits: Traits,
    pub(crate) body: Node,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Traits {
    /// Whether the last parameter takes the arguments that are left.
    pub(crate) is_variadic: bool,
    pub(crate) keeps_caller: bool,
    pub(crate) forbids_yields: bool,
}

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) form: Form,
    pub(crate) children: Vec<Node>,
}

/// As the methods of [`tuber::nodes::RootBuilder`].
#[derive(Clone)]
pub(crate) enum Form {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    /// An index in [`TEXTS`].
    Text(usize),
    Function(String),
    Get(usize),
    Set(usize),
    Declare(usize),
    Global(Name),
    SetGlobal(Name),
    DefineGlobal(Name),
    Closure(Box<Function>, Vec<usize>),
    Block,
    If,
    And,
    Or,
    /// Condition, body, step.
    Loop,
    Break,
    Continue,
    Return,
    Throw,
    Try(usize),
    Cleanup(usize),
    Labelled(usize),
    Exit(usize),
    TailCall,
    Apply(Op),
}

/// The operations. Those that SL has mean what they do there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Not,
    IsInteger,
    IsNull,
    New,
    /// Whether any value has this property.
    Has(Name),
    Field(Name),
    SetField(Name),
    Key,
    SetKey,
    /// Adds [`FAT_KEYS`] properties to an object.
    Fatten,
    Call,
    Print,
    /// Loads the revision with this index.
    Revise(usize),
    /// Prints every activation's locals.
    PrintFrames,
    /// Reads them and prints nothing, since they need not all be there.
    ReadFrames,
    /// Sets the local `hello` of the activation at this depth, if it has one.
    Poke(usize),
    /// Calls its first operand from Rust.
    Reenter,
    /// Takes a function and a class. Calls the function with a new instance and the other operands.
    Construct,
    /// Calls an object's property of this name, or else its class's, with the other operands and
    /// then the object.
    Invoke(Name),
    /// Meddles with the running target, and gives null.
    Meddle(Meddling),
    /// Removes a property, and gives null.
    Remove(Name),
    /// Whether an object has this key.
    HasKey,
    /// Removes a key, and gives the value that it had, or null.
    RemoveKey,
    /// An array of an object's keys: integers in ascending order, then texts oldest first.
    Keys,
    /// How many keys an object has.
    Length,
    List(ListOp),
    Scalar(ScalarOp),
    Table(TableOp),
    Strand(StrandOp),
}

/// Tuples, and the calls that take and give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ListOp {
    Tuple,
    Count,
    Pick(u16),
    /// A tuple of a value, and then the values of a list.
    Prepend,
    /// The only call that is put in a tail call. If it `spreads`, a list has the arguments.
    Call {
        spreads: bool,
        has_one_result: bool,
    },
}

/// Numbers and byte strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScalarOp {
    Wrapping(Wrapping),
    Compare(Comparison),
    Math(Math),
    /// Null if no small integer equals the float.
    FloatToInt,
    /// The string of an integer's lowest byte.
    Character,
    Join,
    ByteCount,
    /// Null outside the string.
    Byte,
    /// The same.
    Packed(PackedInt),
    /// The first seven bytes of a string as an integer, or null if it is empty.
    Prefix,
    /// So many bytes from an index on, or null if the string lacks any.
    Part(u8),
    /// A small integer that depends on the text of any value.
    Digest,
}

/// Objects with keys of any kind, in which null stands for absence. Only these operations touch them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TableOp {
    Sequence,
    Get,
    /// Gives null.
    Put,
    /// As `Get` and `Put`, for a node that mostly sees one table.
    GetLasting,
    PutLasting,
    /// Any border, so a script may only check that it is one.
    Border,
    /// Gives null after the last key. Cursors and their order are unspecified.
    Advance,
    KeyAt,
    ValueAt,
    CursorOf,
    /// Gives null.
    SetClass,
    Class,
}

/// Coroutines and their frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StrandOp {
    Create,
    Resume {
        has_one_result: bool,
    },
    Suspend {
        has_one_result: bool,
    },
    Close,
    /// The name of the status.
    Status,
    IsSuspended,
    /// How many coroutines are active.
    Depth,
    CanYield,
    /// Prints the frames of a coroutine, for null of the running strand, and otherwise of the main one.
    Walk,
}

macro_rules! families {
    ($($variant:ident($family:ty)),*) => {$(
        impl $family {
            pub(crate) fn of(self, operands: impl Into<Vec<Node>>) -> Node {
                Op::$variant(self).of(operands)
            }
        }
    )*};
}

families!(List(ListOp), Scalar(ScalarOp), Table(TableOp), Strand(StrandOp));

impl Form {
    pub(crate) fn of(self, children: impl Into<Vec<Node>>) -> Node {
        Node { form: self, children: children.into() }
    }

    pub(crate) fn leaf(self) -> Node {
        self.of([])
    }
}

impl Op {
    pub(crate) fn of(self, operands: impl Into<Vec<Node>>) -> Node {
        Form::Apply(self).of(operands)
    }

    /// The message for operands that it does not take.
    pub(crate) fn refusal(self) -> String {
        format!("cannot {self:?}")
    }
}
