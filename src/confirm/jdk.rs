//! Recognising a JDK.

use super::process::{self, Limits};
use crate::BadInput;
use std::fmt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

/// The first release that has virtual threads, and that frees code as the models do.
const RELEASE_MIN: u32 = 20;
const NEEDED: &str = "--java takes the `java` or the folder of a full JDK, release 20 or later, \
    that is built on HotSpot or OpenJ9";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vm {
    HotSpot,
    OpenJ9,
}

impl Vm {
    pub fn model(self) -> &'static str {
        match self {
            Self::HotSpot => "hotspot",
            Self::OpenJ9 => "openj9",
        }
    }

    pub fn modelled_by(model: &str) -> Option<Self> {
        [Self::HotSpot, Self::OpenJ9].into_iter().find(|vm| vm.model() == model)
    }
}

pub struct Jdk {
    pub java: PathBuf,
    pub home: PathBuf,
    pub vm: Vm,
    /// 21 for 21.0.10.
    pub release: u32,
    pub version: String,
}

impl Jdk {
    /// Asks the JVM at `path` what it is.
    ///
    /// # Errors
    /// If there is none, or if no program of ours can be built for it.
    pub fn at(path: &Path, limits: &Limits) -> Result<Self, BadInput> {
        let refuse = |why: String| BadInput::new(why).in_file(path.display()).help(NEEDED);
        let cannot_run = |error| refuse(format!("cannot run java: {error}"));
        // Programs are run from another folder. A bare name is for `PATH` to find.
        let java = match path.is_dir() {
            true => path::absolute(path.join("bin/java")).map_err(cannot_run)?,
            false if path.components().count() > 1 => path::absolute(path).map_err(cannot_run)?,
            false => path.to_owned(),
        };
        let mut ask = Command::new(&java);
        let answer = process::run(ask.args(["-XshowSettings:properties", "-version"]), limits);
        let answer = answer.map_err(cannot_run)?;
        let jdk = Self::read(java, &answer.text).filter(|_| answer.is_success());
        let jdk =
            jdk.ok_or_else(|| refuse(format!("this is no known JVM: {}", answer.last_words())))?;
        if jdk.release < RELEASE_MIN {
            return Err(refuse(format!("{jdk} is too old")));
        }
        match ["bin/javac", "include/jvmti.h"].iter().find(|it| !jdk.home.join(it).exists()) {
            Some(part) => Err(refuse(format!("{jdk} has no {part}"))),
            None => Ok(jdk),
        }
    }

    fn read(java: PathBuf, properties: &str) -> Option<Self> {
        let property = |name: &str| {
            properties.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
        };
        let vm = match property("java.vm.name")? {
            name if name.contains("J9") => Vm::OpenJ9,
            name if name.contains("Server VM") => Vm::HotSpot,
            _ => return None,
        };
        let release = property("java.specification.version")?.rsplit('.').next()?.parse().ok()?;
        let (home, version) = (property("java.home")?.into(), property("java.version")?.into());
        Some(Self { java, home, vm, release, version })
    }
}

impl fmt::Display for Jdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.vm, self.version)
    }
}
