//! Living within the memory that the process may have, and ending in order when it runs out.

use super::{Result, cleanup};
use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// Walks over deeply nested programs recurse. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 512 << 20;
/// Under a cap, what is only reserved counts too. A stack, or an arena of the allocator, takes at most this share.
const RESERVED_SHARE: usize = 16;
/// Under a cap there is a thread for each so many bytes: each has its own stack and its own rules.
const THREAD_BYTES: usize = 128 << 20;

/// mimalloc, because extraction makes and drops millions of small plans.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method passes its arguments and its result on unchanged.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        run_out(format_args!("{size} more bytes"));
    }
    block
}

#[cold]
fn run_out(wanted: impl Display) -> ! {
    static IS_SAID: AtomicBool = AtomicBool::new(false);
    if !IS_SAID.swap(true, Ordering::Relaxed) {
        // Colours would allocate.
        writeln!(std::io::stderr(), "error: out of memory: the system refused {wanted}").ok();
    }
    cleanup::give_up()
}

/// The lower of `ulimit -v` and `ulimit -d`, in bytes.
pub fn cap() -> Option<usize> {
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it writes only to `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    };
    [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().filter_map(limit).min()
}

/// Runs the whole command. Call it before anything is allocated.
pub fn within_the_cap<T>(command: impl FnOnce() -> Result<T>) -> Result<T> {
    let reserved = cap().map(reserve_little).transpose()?;
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(cause) if is_refused_stack(cause) => run_out("more stack"),
        Some("capacity overflow") => run_out("an array larger than the address space"),
        _ => usual_hook(panic),
    }));
    stacker::grow(reserved.map_or(STACK_BYTES, |bytes| bytes.min(STACK_BYTES)), command)
}

/// stacker has no other way to say so.
fn is_refused_stack(panic: &str) -> bool {
    ["mmap failed to allocate stack", "mprotect/mmap failed"].iter().any(|it| panic.contains(it))
}

/// Returns the bytes that one reservation may take.
fn reserve_little(cap: usize) -> Result<usize> {
    let (reserved, arena) = (cap / RESERVED_SHARE, mimalloc::sys::mi_option_arena_reserve);
    mimalloc::option_set(arena, mimalloc::option_get(arena).min((reserved >> 10) as _));
    // SAFETY: no memory is passed. glibc would reserve 64 MiB for each thread.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    let most = (cap / THREAD_BYTES).max(1);
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > most) {
        rayon::ThreadPoolBuilder::new().num_threads(most).build_global()?;
    }
    Ok(reserved)
}
