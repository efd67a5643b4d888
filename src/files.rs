//! Writing files so that none is lost: to a kill, to a parallel run, or behind a symbolic link.

use same_file::Handle;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{self, Path, PathBuf};
use tempfile::NamedTempFile;

/// As many as Linux follows.
const LINKS_MAX: usize = 40;

/// Puts `text` at `path`, in place of what was there. A reader, or a kill, finds all of it or none.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    if is_stream(path) {
        return match standard_stream(path) {
            Some(mut stream) => stream.write_all(text.as_bytes()),
            None => fs::write(path, text),
        };
    }
    let target = behind_links(path)?;
    draft(&target, text)?.persist(target)?;
    Ok(())
}

/// As [`replace`], but whatever else was there moves to the first free one of `path.1`, `path.2`
/// and so on, which is returned.
pub fn replace_and_keep(path: &Path, text: &str) -> io::Result<Option<PathBuf>> {
    if is_stream(path) {
        return replace(path, text).map(|()| None);
    }
    let target = behind_links(path)?;
    let (mut draft, mut kept) = (draft(&target, text)?, None);
    // A parallel run may fill the place again the moment that it is free.
    while let Some(unplaced) = place(draft, &target, text)? {
        kept = move_aside(&target)?.or(kept);
        draft = unplaced;
    }
    Ok(kept)
}

/// Puts `text` at `path` unless something else is there, and tells whether it is there now.
pub fn create(path: &Path, text: &str) -> io::Result<bool> {
    let target = behind_links(path)?;
    Ok(place(draft(&target, text)?, &target, text)?.is_none())
}

/// Whether writing to one path would replace what the other holds, or will hold.
pub fn is_same(one: &Path, other: &Path) -> bool {
    if one.exists() {
        // Opening a pipe to compare it would wait for its other end.
        return one.is_file()
            && other.is_file()
            && same_file::is_same_file(one, other).unwrap_or(false);
    }
    let place = |path: &Path| {
        let target = path::absolute(behind_links(path).ok()?).ok()?;
        let folder = target.parent()?;
        Some(folder.canonicalize().unwrap_or_else(|_| folder.into()).join(target.file_name()?))
    };
    place(one).is_some_and(|it| Some(it) == place(other))
}

/// The name that `path` leads to, which need not exist yet.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..LINKS_MAX {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// Whether `path` is a device, a pipe, or the file that this process prints into. Those are added
/// to, and never replaced.
pub fn is_stream(path: &Path) -> bool {
    (path.exists() && !path.is_file()) || standard_stream(path).is_some()
}

fn standard_stream(path: &Path) -> Option<Box<dyn Write>> {
    let file = path.is_file().then(|| Handle::from_path(path).ok())??;
    if Handle::stdout().is_ok_and(|it| it == file) {
        return Some(Box::new(io::stdout()));
    }
    Handle::stderr().is_ok_and(|it| it == file).then(|| Box::new(io::stderr()) as _)
}

/// A hidden file with `text`, beside `target` and as private as it is. It creates missing folders.
fn draft(target: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = target.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = target.metadata().ok().filter(|it| it.is_file()) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Renames `draft`, which holds `text`, to `target`. Hands it back if something else is there.
fn place(draft: NamedTempFile, target: &Path, text: &str) -> io::Result<Option<NamedTempFile>> {
    let holds_text = || {
        target.metadata().is_ok_and(|it| it.len() == text.len() as u64)
            && fs::read(target).is_ok_and(|it| it == text.as_bytes())
    };
    match draft.persist_noclobber(target) {
        Ok(_) => Ok(None),
        Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
        Err(refusal) => Ok((!holds_text()).then_some(refusal.file)),
    }
}

/// Frees the name `path`. Returns where its contents went, if it had any.
fn move_aside(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut names = (1_u32..).map(|number| path.with_added_extension(number.to_string()));
    let reserved = names.find_map(|name| match File::create_new(&name) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
        created => Some(created.map(|_| name)),
    });
    let reserved = reserved.expect("the numbers outlast any folder")?;
    let moved = fs::rename(path, &reserved);
    if reserved.metadata()?.len() > 0 {
        return Ok(Some(reserved));
    }
    fs::remove_file(reserved)?;
    match moved {
        // Unless a parallel run has moved it first.
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(None),
    }
}
