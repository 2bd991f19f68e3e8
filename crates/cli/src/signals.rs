//! Ctrl-C, SIGTERM and SIGHUP.
//!
//! The handler removes any half-written file and ends the process. It does so itself, since Ctrl-C
//! also ends the program that feeds a pipe, and the work must not go on to save what came of half the
//! rows. Only while there are rounds to lose does a [`Hold`] put that off.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8};
use std::time::{Duration, Instant};
use std::{fmt, io, ptr};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level;
use tallyboost::Interrupt;

/// A Ctrl-C this soon after the first signal is the same one: `timeout` sends each twice.
const ECHO: Duration = Duration::from_secs(1);

/// A signal ends the process.
const FREE: u8 = 0;
/// It asks the work to stop, and a second Ctrl-C ends the process.
const WORKING: u8 = 1;
/// It waits.
const SAVING: u8 = 2;
const ENDING: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(FREE);
/// The first signal, or 0, and when it came.
static CAUGHT: AtomicI32 = AtomicI32::new(0);
static CAUGHT_AT: OnceLock<Instant> = OnceLock::new();
static INTERRUPT: OnceLock<Interrupt> = OnceLock::new();
/// Each is null, or a C string that is never freed.
static DRAFT: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());
static LAST_WORDS: AtomicPtr<c_char> = AtomicPtr::new(ptr::null_mut());

/// The end of a command that a signal cut short, after it has saved or reported what it had.
#[derive(Debug)]
pub struct Interrupted;

impl Interrupted {
    /// The exit status, as shells have it.
    pub fn status() -> u8 {
        128 + CAUGHT.load(SeqCst) as u8
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Takes over the signals for good.
pub fn install() -> io::Result<()> {
    let interrupt = interrupt();
    atomic_file::announce_drafts(remove_at_end);
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
        // SAFETY: the handler only uses atomics and calls that are safe in one. It never allocates,
        // waits or panics.
        unsafe { low_level::register(signal, move || handle(signal, interrupt))? };
    }
    Ok(())
}

/// SIGHUP, unless `nohup` has asked to ignore it.
fn hang_up() -> Option<c_int> {
    #[cfg(unix)]
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, ptr::null(), &mut action);
        (action.sa_sigaction != libc::SIG_IGN).then_some(libc::SIGHUP)
    }
    #[cfg(not(unix))]
    None
}

/// The flag that a signal raises.
pub fn interrupt() -> &'static Interrupt {
    INTERRUPT.get_or_init(Interrupt::default)
}

fn handle(signal: c_int, interrupt: &Interrupt) {
    if CAUGHT.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        // No other call sets it, so this one cannot wait.
        _ = CAUGHT_AT.set(Instant::now());
    }
    interrupt.raise();
    let insists = signal == SIGINT && CAUGHT_AT.get().is_some_and(|at| at.elapsed() > ECHO);
    let ends = |state| (state == FREE || (state == WORKING && insists)).then_some(ENDING);
    if STATE.fetch_update(SeqCst, SeqCst, ends).is_ok() {
        end();
    }
}

fn end() -> ! {
    let (draft, words) = (DRAFT.load(SeqCst), LAST_WORDS.swap(ptr::null_mut(), SeqCst));
    // SAFETY: both are C strings that are never freed, unless they are null.
    unsafe {
        if !draft.is_null() {
            libc::unlink(draft);
        }
        if !words.is_null() {
            libc::write(2, words.cast(), libc::strlen(words) as _);
        }
    }
    // A shell ends its loop only if the signal itself ended the command. A container's first process
    // cannot end in that way.
    if std::process::id() != 1 {
        _ = low_level::emulate_default_handler(CAUGHT.load(SeqCst));
    }
    low_level::exit(Interrupted::status().into())
}

fn store(place: &AtomicPtr<c_char>, text: &[u8]) {
    place.store(CString::new(text).map_or(ptr::null_mut(), CString::into_raw), SeqCst);
}

/// Has a signal remove this file. A command writes one at a time.
fn remove_at_end(draft: &Path) {
    store(&DRAFT, draft.as_os_str().as_encoded_bytes());
}

/// Has a signal print this warning, if it comes before [`Hold::working`].
pub fn warn_at_end(warning: &str) {
    store(&LAST_WORDS, format!("warning: {}\n", crate::terminal::plain(warning)).as_bytes());
}

/// While it lives, a signal only raises the [`interrupt`]. The process ends when the last is dropped.
pub struct Hold(u8);

impl Hold {
    /// A second Ctrl-C still ends the process.
    pub fn working() -> Self {
        let hold = Self::enter(WORKING);
        LAST_WORDS.store(ptr::null_mut(), SeqCst);
        hold
    }

    /// No signal ends the process.
    pub fn saving() -> Self {
        Self::enter(SAVING)
    }

    fn enter(state: u8) -> Self {
        let next = |before| (before != ENDING).then_some(state);
        Self(STATE.fetch_update(SeqCst, SeqCst, next).unwrap_or_else(|_| end()))
    }

    /// Holds until the command has returned.
    pub fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        Self::enter(self.0).keep();
        if self.0 == FREE && CAUGHT.load(SeqCst) != 0 {
            end();
        }
    }
}
