//! `lfs`, with the interface of LuaFileSystem.

use crate::lua::runtime::parts::Parts;
use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tuber::{Context, Value};

use super::module::{Module, native, reading};
use super::stream::{SYSTEM_NANOSECONDS, error_text, file_results, path_of};
use crate::lua::runtime::Outcome;
use crate::lua::runtime::arguments::{Args, Arguments, shown};
use crate::lua::runtime::builtin::Native;
use crate::lua::runtime::fault::failure;
use crate::lua::runtime::state::set_field;
use crate::lua::runtime::value::is_table;

pub(super) const MODULE: Module = Module {
    name: "lfs",
    part: Parts::LFS,
    prelude: include_str!("prelude/lfs.lua"),
    functions: &[&[
        native("attributes", Native::Writing(|cx, values| attributes(cx, values, true))),
        native("chdir", Native::Acting(|args| act(args, std::env::set_current_dir))),
        native("currentdir", Native::Acting(current_directory)),
        native("link", Native::Acting(link)),
        native("mkdir", Native::Acting(|args| act(args, fs::create_dir))),
        native("rmdir", Native::Acting(|args| act(args, fs::remove_dir))),
        native("symlinkattributes", Native::Writing(|cx, values| attributes(cx, values, false))),
        native("touch", Native::Acting(touch)),
    ]],
    intrinsics: &[&[("list_directory", reading(list_directory))]],
    scripted: &[],
};

/// Does something with the path that is the first argument.
fn act<'a>(args: Args<'_, 'a>, action: impl FnOnce(PathBuf) -> io::Result<()>) -> Outcome<'a> {
    file_results(
        args.cx,
        path_of(args.cx, args.bytes(1)?)?.and_then(action).map(|()| true.into()),
        None,
    )
}

fn current_directory<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    match std::env::current_dir() {
        Ok(path) => args.cx.byte_string(path.as_os_str().as_encoded_bytes()),
        Err(error) => file_results(args.cx, Err(error), None),
    }
}

fn link<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let new = path_of(args.cx, args.bytes(2)?)?;
    act(args, |old| {
        if args.get(3).is_truthy() {
            std::os::unix::fs::symlink(old, new?)
        } else {
            fs::hard_link(old, new?)
        }
    })
}

fn touch<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let accessed = args.optional(2, Arguments::float)?;
    let modified = args.optional(3, Arguments::float)?.or(accessed);
    let time = |seconds: Option<f64>| {
        let time = seconds.map_or(Some(SystemTime::now()), |it| {
            SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(it).ok()?)
        });
        time.ok_or(io::ErrorKind::InvalidInput)
    };
    act(args, |path| {
        File::open(path)?
            .set_times(FileTimes::new().set_accessed(time(accessed)?).set_modified(time(modified)?))
    })
}

fn list_directory<'a>(args: Args<'_, 'a>) -> Outcome<'a> {
    let (cx, name) = (args.cx, args.bytes(1)?);
    let refusal = |error| failure(format!("cannot open {}: {}", shown(name), error_text(&error)));
    let mut names = vec![cx.symbol(".")?, cx.symbol("..")?];
    for entry in path_of(cx, name)?.and_then(fs::read_dir).map_err(refusal)? {
        cx.charge_work(SYSTEM_NANOSECONDS)?;
        names.push(cx.byte_string(entry.map_err(refusal)?.file_name().as_encoded_bytes())?);
    }
    cx.new_sequence(&names)
}

fn kind_of(metadata: &Metadata) -> &'static str {
    let kind = metadata.file_type();
    let kinds = [
        (kind.is_file(), "file"),
        (kind.is_dir(), "directory"),
        (kind.is_symlink(), "link"),
        (kind.is_socket(), "socket"),
        (kind.is_fifo(), "named pipe"),
        (kind.is_char_device(), "char device"),
        (kind.is_block_device(), "block device"),
    ];
    kinds.into_iter().find(|(is_it, _)| *is_it).map_or("other", |(_, name)| name)
}

fn attributes<'a>(cx: &mut Context<'a>, values: &[Value<'a>], follows_links: bool) -> Outcome<'a> {
    let args = &Arguments::new(cx, values);
    let (name, request) = (args.bytes(1)?, args.get(2));
    let read = |path: PathBuf| {
        if follows_links {
            Ok((path.metadata()?, None))
        } else {
            Ok((path.symlink_metadata()?, path.read_link().ok()))
        }
    };
    let (metadata, target) = match path_of(cx, name)?.and_then(read) {
        Ok(found) => found,
        Err(error) => {
            return file_results(
                cx,
                Err(error),
                Some(format!("cannot obtain information from file '{}'", shown(name)).as_bytes()),
            );
        }
    };
    let permissions = (0..9)
        .map(|index| if metadata.mode() & 0o400 >> index == 0 { b'-' } else { b"rwx"[index % 3] });
    let mut fields = vec![
        ("mode", cx.symbol(kind_of(&metadata))?),
        ("permissions", cx.byte_string(&permissions.collect::<Vec<_>>())?),
    ];
    let counts = [
        ("dev", metadata.dev()),
        ("ino", metadata.ino()),
        ("nlink", metadata.nlink()),
        ("uid", metadata.uid().into()),
        ("gid", metadata.gid().into()),
        ("rdev", metadata.rdev()),
        ("size", metadata.size()),
        ("blocks", metadata.blocks()),
        ("blksize", metadata.blksize()),
    ];
    fields.extend(counts.map(|(name, count)| (name, cx.int(count.cast_signed()))));
    fields.extend(
        [
            ("access", metadata.atime()),
            ("modification", metadata.mtime()),
            ("change", metadata.ctime()),
        ]
        .map(|(name, time)| (name, cx.int(time))),
    );
    if let Some(target) = target {
        fields.push(("target", cx.byte_string(target.as_os_str().as_encoded_bytes())?));
    }
    if let Some(wanted) = cx.bytes(request)? {
        let found = fields.iter().find(|(name, _)| name.as_bytes() == wanted);
        return found
            .map(|&(_, value)| value)
            .ok_or_else(|| failure(format!("invalid attribute name '{}'", shown(wanted))));
    }
    let table = if is_table(request) { request } else { cx.new_object() };
    fields
        .into_iter()
        .try_for_each(|(name, value)| set_field(cx, table, name, value))
        .map(|()| table)
}
