//! What can be found out about this machine only by running on it.

use super::{HOST_FLAGS, failed, tools};
use crate::{Error, Result, Target};
use std::fs;
use std::process::Command;

/// Timings are comparable only where this is equal.
pub fn cpu_name() -> String {
    #[cfg(target_arch = "x86_64")]
    let model = raw_cpuid::CpuId::new()
        .get_processor_brand_string()
        .map(|brand| brand.as_str().trim().to_owned());
    #[cfg(not(target_arch = "x86_64"))]
    let model = fs::read_to_string("/proc/cpuinfo").ok().map(|text| {
        let lines = text
            .lines()
            .filter(|line| line.starts_with("CPU implementer") || line.starts_with("CPU part"));
        lines.take(2).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    });
    format!("{}, {} cores", model.unwrap_or(std::env::consts::ARCH.into()), Target::host().cores)
}

impl Target {
    /// The host, with its clock, its rates and its forks measured. It takes clang 22.
    pub fn calibrated() -> Result<Self> {
        let (host, folder) = (Self::host(), tempfile::tempdir().map_err(failed)?);
        fs::write(folder.path().join("calibrate.c"), include_str!("calibrate.c"))
            .map_err(failed)?;
        let threads = format!("-DTHREADS={}", host.cores);
        let flags = ["-O2", "-fopenmp", &threads, "calibrate.c", "-o", "calibrate"];
        tools::run(tools::find("clang")?.current_dir(&folder).args(HOST_FLAGS).args(flags))?;
        // Each thread has a buffer of its own, and all share the last level.
        let ([_, second, third], cores) = (host.cache_bytes, u64::from(host.cores));
        let sizes = [
            second / 2,
            (third / 2 / cores).max(2 * second),
            (16 * third / cores).max(16 * second),
        ];
        let mut program = Command::new(folder.path().join("calibrate"));
        let output = tools::run(
            program.args(sizes.map(|size| size.to_string())).env("OMP_PROC_BIND", "true"),
        )?;
        let numbers: Vec<f64> =
            String::from_utf8_lossy(&output).lines().flat_map(str::parse).collect();
        let [gigahertz, second, third, memory, fork] = numbers[..] else {
            return Err(Error::new("the calibration ended before its results"));
        };
        let rounded = |number: f64| (number * 100.0).ceil() / 100.0;
        let target = Self {
            gigahertz: rounded(gigahertz),
            bytes_per_cycle: [second, third, memory].map(|rate| rounded(rate / gigahertz)),
            fork_cycles: (fork * gigahertz).round(),
            ..host
        };
        target.check().map(|()| target)
    }
}
