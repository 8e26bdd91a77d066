//! Living within the memory that the process may have, and ending in order when it runs out.

use super::{Result, cleanup};
use mimalloc::MiMalloc;
use nestegg::process::memory_cap;
use std::alloc::{GlobalAlloc, Layout};
use std::fmt::Display;
use std::io::Write;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};

/// Walks over deeply nested programs recurse. Only the pages that they touch cost memory.
const STACK_BYTES: usize = 512 << 20;
const WORKER_STACK_BYTES: usize = 16 << 20;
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

/// Runs the whole command.
pub fn within_the_cap<T>(command: impl FnOnce() -> Result<T>) -> Result<T> {
    let cap = memory_cap().unwrap_or(usize::MAX);
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let threads = asked.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let pool = rayon::ThreadPoolBuilder::new().stack_size(WORKER_STACK_BYTES);
    let started = pool.num_threads(threads.min(cap / THREAD_BYTES).max(1)).build_global();
    started.map_err(|error| format!("cannot start threads: {error}"))?;
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(cause) if is_refused_stack(cause) => run_out("more stack"),
        Some("capacity overflow") => run_out("an array larger than the address space"),
        _ => usual_hook(panic),
    }));
    stacker::grow(STACK_BYTES.min(cap / RESERVED_SHARE), command)
}

/// stacker has no other way to say so.
fn is_refused_stack(panic: &str) -> bool {
    ["mmap failed to allocate stack", "mprotect/mmap failed"].iter().any(|it| panic.contains(it))
}

/// The loader calls it, because Rust's runtime allocates before `main`.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static RESERVE_LITTLE: extern "C" fn() = {
    extern "C" fn reserve_little() {
        let Some(cap) = memory_cap() else { return };
        let (kibibytes, arena) =
            ((cap / RESERVED_SHARE) >> 10, mimalloc::sys::mi_option_arena_reserve);
        mimalloc::option_set(arena, mimalloc::option_get(arena).min(kibibytes as _));
        // SAFETY: no memory is passed. glibc would reserve 64 MiB for each thread.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1)
        };
    }
    reserve_little
};
