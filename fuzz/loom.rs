//! Fuzzes the Loom reader.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| nestegg_fuzz::is_refused_or_kept("input.loom", text));
