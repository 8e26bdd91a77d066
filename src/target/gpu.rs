//! What a GPU has that a processor lacks. Its multiprocessors are the target's cores.

use super::{Core, Target, VERSION};
use crate::ir::Schedule;
use crate::ir::warpgroups::WARPGROUP_SIZE;
use serde::{Deserialize, Serialize};

/// The lanes of the subgroups that tensor cores and PCF's scopes count in.
pub(crate) const SUBGROUP_SIZE: i64 = 32;
/// The most that a thread moves in one access.
pub(crate) const CHUNK_BYTES: i64 = 16;

/// How kernels reach the device.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
pub(crate) enum Device {
    #[serde(rename = "vulkan")]
    #[strum(serialize = "vulkan")]
    Vulkan,
    /// CUDA, with PTX for this architecture.
    #[serde(rename = "sm_80")]
    #[strum(serialize = "sm_80")]
    Sm80,
    #[serde(rename = "sm_90")]
    #[strum(serialize = "sm_90")]
    Sm90,
    /// The same with warpgroups, which no later architecture has.
    #[serde(rename = "sm_90a")]
    #[strum(serialize = "sm_90a")]
    Sm90a,
}

/// docs/gpus.md explains each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gpu {
    pub device: Device,
    pub workgroup_threads: i64,
    pub workgroup_bytes: i64,
    /// Neighbouring threads that can exchange registers.
    pub shuffle_lanes: i64,
    /// What one multiprocessor holds at once.
    pub resident_threads: i64,
    pub registers: i64,
    /// Multiply-adds of f16 in a cycle of one multiprocessor's tensor cores, or 0 for none.
    pub tensor_core_rate: f64,
    pub async_copies: bool,
}

impl Gpu {
    pub fn has_warpgroups(&self) -> bool {
        self.device == Device::Sm90a && self.workgroup_threads % WARPGROUP_SIZE == 0
    }

    /// The memory that a multiprocessor shares among its workgroups.
    pub fn multiprocessor_bytes(&self) -> i64 {
        2 * self.workgroup_bytes
    }

    /// The workgroup memory that one kernel may stage its operands in. Warpgroups keep tensor cores busy
    /// without a second workgroup, so they may have its share too.
    pub fn staging_bytes(&self, schedule: Schedule) -> i64 {
        self.workgroup_bytes * 3 / 8 + i64::from(schedule.warpgroups) * self.workgroup_bytes
    }

    pub(super) fn absurdity(&self) -> Option<&'static str> {
        let is_power =
            |number: i64, most: i64| number.count_ones() == 1 && (1..=most).contains(&number);
        let is_cuda = self.device != Device::Vulkan;
        let checks = [
            (
                is_power(self.workgroup_threads, 256) && self.workgroup_threads >= SUBGROUP_SIZE,
                "`gpu.workgroup_threads` must be 32, 64, 128 or 256",
            ),
            (
                (1 << 12..=1 << 20).contains(&self.workgroup_bytes),
                "`gpu.workgroup_bytes` must be from 4096 to 1048576",
            ),
            (
                is_power(self.shuffle_lanes, SUBGROUP_SIZE),
                "`gpu.shuffle_lanes` must be a power of two, at most 32",
            ),
            (
                self.resident_threads >= self.workgroup_threads && self.registers > 0,
                "`gpu.resident_threads` and `gpu.registers` must hold a workgroup",
            ),
            (
                (0.0..=1e6).contains(&self.tensor_core_rate),
                "`gpu.tensor_core_rate` must be from 0 to 1000000",
            ),
            (
                is_cuda || self.tensor_core_rate == 0.0 && !self.async_copies,
                "tensor cores and asynchronous copies need a CUDA `gpu.device`",
            ),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, message)| message)
    }
}

impl Target {
    pub fn is_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// An A100, an H100, or a small GPU of no particular make.
    pub(crate) fn of_device(device: Device) -> Self {
        let (cores, gigahertz, memory_gigabytes_a_second, last_cache_mib) = match device {
            Device::Vulkan => (32, 1.5, 300.0, 4),
            Device::Sm80 => (108, 1.41, 1555.0, 40),
            Device::Sm90 | Device::Sm90a => (132, 1.755, 3350.0, 50),
        };
        let is_cuda = device != Device::Vulkan;
        let gpu = Gpu {
            device,
            // Vulkan promises no more threads, and nothing of which threads form a subgroup.
            workgroup_threads: if is_cuda { 256 } else { 128 },
            shuffle_lanes: if is_cuda { SUBGROUP_SIZE } else { 1 },
            // Two such workgroups fit an H100's multiprocessor, and one an A100's.
            workgroup_bytes: if is_cuda { 112 << 10 } else { 32 << 10 },
            resident_threads: 2048,
            registers: 1 << 16,
            tensor_core_rate: match device {
                Device::Vulkan => 0.0,
                Device::Sm80 => 1024.0,
                Device::Sm90 | Device::Sm90a => 2048.0,
            },
            async_copies: is_cuda,
        };
        // Rules size a tile to half of the second cache at most, and kernels stage their operands in the rest.
        let tiles = (gpu.workgroup_bytes as u64).next_power_of_two();
        Self {
            version: VERSION,
            cores,
            // A sector, the least that is fetched.
            vector_bytes: 32,
            cache_line: 32,
            vector_registers: 128,
            fma: true,
            dot_products: vec![],
            cache_bytes: [tiles / 8, tiles, last_cache_mib << 19],
            bytes_per_cycle: [
                128.0,
                32.0,
                memory_gigabytes_a_second / gigahertz / f64::from(cores),
            ],
            // A launch takes about four microseconds.
            fork_cycles: 4000.0 * gigahertz,
            gigahertz,
            core: Core {
                // Instructions are those of a whole subgroup.
                instructions_per_cycle: 4.0,
                arithmetic_per_cycle: if matches!(device, Device::Sm90 | Device::Sm90a) {
                    4.0
                } else {
                    2.0
                },
                loads_per_cycle: 1.0,
                load_latency: [30.0, 30.0, 250.0, 600.0],
                outstanding_misses: 1024.0,
                division_cycles: 2.5,
                square_root_cycles: 2.5,
                allocation_cycles: 1.0,
                ..Core::default()
            },
            gpu: Some(gpu),
        }
    }
}
