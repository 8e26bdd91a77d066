//! Descriptions of the machine that the code will run on.

mod gpu;

pub(crate) use gpu::{CHUNK_BYTES, Device, Gpu, SUBGROUP_SIZE};

use crate::ir::TargetProperty;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

/// The version of the file format.
const VERSION: u32 = 1;

/// A machine, as the rules and the cost model see it. Sizes are in bytes, times in cycles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    pub(crate) version: u32,
    pub(crate) cores: u32,
    pub(crate) vector_bytes: u32,
    pub(crate) vector_registers: u32,
    pub(crate) fma: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dot_products: Vec<Dot>,
    pub(crate) cache_line: u32,
    /// The first, second and third level, as one core sees them.
    pub(crate) cache_bytes: [u64; 3],
    /// What one core can move from the second level, the third, and memory.
    pub(crate) bytes_per_cycle: [f64; 3],
    /// Starting and joining the threads of one parallel loop.
    pub(crate) fork_cycles: f64,
    /// It only turns predicted cycles into seconds.
    #[serde(default = "usual_gigahertz")]
    pub(crate) gigahertz: f64,
    #[serde(default)]
    pub(crate) core: Core,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gpu: Option<Gpu>,
}

/// An instruction that adds to each lane of 32 bits the products of two words' fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Dot {
    /// x86's `vpmaddwd`.
    I16,
    /// `vpdpbusd`, of unsigned by signed bytes.
    I8,
    /// `vdpbf16ps`.
    Bf16,
}

/// How one core runs instructions. docs/optimising.md explains each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Core {
    pub instructions_per_cycle: f64,
    pub arithmetic_per_cycle: f64,
    /// Stores count among them.
    pub loads_per_cycle: f64,
    /// Of a float's addition or multiply-add.
    pub arithmetic_latency: f64,
    /// From each level of cache, and from memory.
    pub load_latency: [f64; 4],
    pub division_latency: f64,
    /// Instructions that have started and not retired, and those of them that can wait for operands.
    pub reorder_window: f64,
    pub scheduler_window: f64,
    pub outstanding_misses: f64,
    pub prefetched_streams: f64,
    pub mispredict_cycles: f64,
    /// Fetching and decoding one instruction for the first time.
    pub decode_cycles: f64,
    /// From one vector's to the next.
    pub division_cycles: f64,
    pub square_root_cycles: f64,
    /// What a mask adds to a load, and to a store.
    pub masked_load_cycles: f64,
    pub masked_store_cycles: f64,
    /// A call of the C library for one element, and `malloc` with its `free`.
    pub math_call_cycles: f64,
    pub allocation_cycles: f64,
    /// The share of a parallel loop's time that other work on some cores leaves the rest waiting.
    pub uneven_share: f64,
    /// Taking more trips from a counter: an atomic add, which waits for the core's stores.
    pub claim_cycles: f64,
}

impl Default for Core {
    /// Round figures for the x86 server cores of the last ten years.
    fn default() -> Self {
        Self {
            instructions_per_cycle: 4.5,
            arithmetic_per_cycle: 2.0,
            loads_per_cycle: 2.0,
            arithmetic_latency: 4.0,
            load_latency: [5.0, 14.0, 70.0, 300.0],
            division_latency: 14.0,
            reorder_window: 224.0,
            scheduler_window: 64.0,
            outstanding_misses: 12.0,
            prefetched_streams: 24.0,
            mispredict_cycles: 12.0,
            decode_cycles: 2.0,
            division_cycles: 4.5,
            square_root_cycles: 6.0,
            masked_load_cycles: 1.0,
            masked_store_cycles: 1.0,
            math_call_cycles: 20.0,
            allocation_cycles: 60.0,
            uneven_share: 0.03,
            claim_cycles: 100.0,
        }
    }
}

impl Core {
    /// The first field that no machine could have.
    fn absurd_field(&self) -> Option<String> {
        let fields = serde_json::to_value(self).ok()?;
        let is_sane = |number: &serde_json::Value| {
            number.as_f64().is_some_and(|it| (0.01..=1e6).contains(&it))
        };
        let absurd = fields.as_object()?.iter().find(|(_, value)| match value.as_array() {
            Some(numbers) => !numbers.iter().all(is_sane),
            None => !is_sane(value),
        });
        absurd.map(|(name, _)| name.clone())
    }
}

fn usual_gigahertz() -> f64 {
    3.0
}

impl Target {
    fn with_vectors(vector_bytes: u32, vector_registers: u32, cache_kib: [u64; 3]) -> Self {
        Self {
            version: VERSION,
            cores: 8,
            vector_bytes,
            vector_registers,
            fma: true,
            dot_products: vec![Dot::I16],
            cache_line: 64,
            cache_bytes: cache_kib.map(|kib| kib << 10),
            bytes_per_cycle: [32.0, 14.0, 5.0],
            fork_cycles: 4000.0,
            gigahertz: usual_gigahertz(),
            core: Core::default(),
            gpu: None,
        }
    }

    /// `host`, `avx2`, `avx512` or `neon`; or a GPU: `vulkan`, `sm_80`, `sm_90` or `sm_90a`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "host" => Some(Self::host()),
            "avx2" => Some(Self::with_vectors(32, 16, [32, 512, 16 << 10])),
            "avx512" => Some(Self::with_vectors(64, 32, [32, 1024, 16 << 10])),
            "neon" => Some(Self::neon()),
            _ => name.parse().ok().map(Self::of_device),
        }
    }

    fn neon() -> Self {
        Self { dot_products: vec![], ..Self::with_vectors(16, 32, [64, 1024, 8 << 10]) }
    }

    /// The machine that this program runs on.
    pub fn host() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        Self { cores, ..Self::host_core() }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn host_core() -> Self {
        Self::neon()
    }

    #[cfg(target_arch = "x86_64")]
    fn host_core() -> Self {
        let (bytes, registers) = match () {
            () if is_x86_feature_detected!("avx512f") => (64, 32),
            () if is_x86_feature_detected!("avx2") => (32, 16),
            () => (16, 16),
        };
        let mut target = Self::with_vectors(bytes, registers, [32, 512, 16 << 10]);
        let vendor = raw_cpuid::CpuId::new().get_vendor_info();
        let is_amd = vendor.is_some_and(|it| it.as_str() == "AuthenticAMD");
        target.fma = is_x86_feature_detected!("fma");
        if is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni") {
            target.dot_products.push(Dot::I8);
        }
        // Intel's cores run it no faster than the two multiply-adds that it replaces.
        if is_x86_feature_detected!("avx512bf16") && is_amd {
            target.dot_products.push(Dot::Bf16);
        }
        for cache in raw_cpuid::CpuId::new().get_cache_parameters().into_iter().flatten() {
            let level = target.cache_bytes.get_mut(usize::from(cache.level()).wrapping_sub(1));
            if let Some(bytes) = level
                && cache.cache_type() != raw_cpuid::CacheType::Instruction
            {
                let ways = cache.associativity() * cache.physical_line_partitions();
                *bytes = (ways * cache.coherency_line_size() * cache.sets()) as u64;
            }
        }
        // Before AVX-512, AMD's cores run a masked store in microcode, lane by lane.
        if bytes < 64 && is_amd {
            target.core.masked_store_cycles = 12.0;
        }
        // Other cores use the last level too.
        target.cache_bytes[2] /= 2;
        target
    }

    pub(crate) fn has(&self, dot: Dot) -> bool {
        self.dot_products.contains(&dot)
    }

    pub(crate) fn property(&self, property: TargetProperty) -> i64 {
        i64::from(match property {
            TargetProperty::CacheLine => self.cache_line,
            TargetProperty::Cores => self.cores,
            TargetProperty::SubgroupSize if self.gpu.is_some() => SUBGROUP_SIZE as u32,
            // A CPU thread runs in lockstep with no other.
            TargetProperty::SubgroupSize => 1,
            TargetProperty::VectorBytes => self.vector_bytes,
            TargetProperty::VectorRegisters => self.vector_registers,
        })
    }

    /// Reads a target file.
    pub fn from_json(text: &str) -> Result<Self> {
        let target: Self = serde_json::from_str(&crate::text::without_mark(text))
            .map_err(|error| Error::new(error.to_string()))?;
        target.check().map(|()| target)
    }

    /// The text of a target file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    pub(crate) fn seconds(&self, cycles: f64) -> f64 {
        cycles / self.gigahertz / 1e9
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(name) = self.core.absurd_field() {
            return Err(Error::new(format!("`core.{name}` must be from 0.01 to 1000000")));
        }
        if let Some(message) = self.gpu.as_ref().and_then(Gpu::absurdity) {
            return Err(Error::new(message));
        }
        let positive = |number: &f64| number.is_finite() && *number > 0.0;
        let checks = [
            (self.version == VERSION, "`version` must be 1"),
            ((1..=4096).contains(&self.cores), "`cores` must be from 1 to 4096"),
            (
                self.vector_bytes.is_power_of_two() && self.vector_bytes <= 256,
                "`vector_bytes` must be a power of two, at most 256",
            ),
            (
                (4..=128).contains(&self.vector_registers),
                "`vector_registers` must be from 4 to 128",
            ),
            ((1..=4096).contains(&self.cache_line), "`cache_line` must be from 1 to 4096"),
            (
                self.cache_bytes.iter().all(|bytes| (1..1 << 40).contains(bytes)),
                "`cache_bytes` must be positive and under 2^40",
            ),
            (self.bytes_per_cycle.iter().all(positive), "`bytes_per_cycle` must be positive"),
            (positive(&self.gigahertz), "`gigahertz` must be positive"),
            (self.fork_cycles >= 0.0, "`fork_cycles` must not be negative"),
        ];
        match checks.iter().find(|(holds, _)| !holds) {
            Some((_, message)) => Err(Error::new(*message)),
            None => Ok(()),
        }
    }

    /// What rules read as `(target "name")`.
    pub(crate) fn properties(&self, threads: u32) -> Vec<(&'static str, i64)> {
        let of_gpu = |field: fn(&Gpu) -> i64| self.gpu.as_ref().map_or(0, field);
        vec![
            ("workgroup-threads", of_gpu(|gpu| gpu.workgroup_threads)),
            ("tensor-cores", of_gpu(|gpu| (gpu.tensor_core_rate > 0.0).into())),
            ("warpgroups", of_gpu(|gpu| gpu.has_warpgroups().into())),
            ("async-copies", of_gpu(|gpu| gpu.async_copies.into())),
            ("threads", threads.into()),
            ("vector-bytes", self.vector_bytes.into()),
            ("vector-registers", self.vector_registers.into()),
            ("fma", self.fma.into()),
            ("dot-i16", self.has(Dot::I16).into()),
            ("dot-i8", self.has(Dot::I8).into()),
            ("dot-bf16", self.has(Dot::Bf16).into()),
            ("cache-line", self.cache_line.into()),
            ("fork-cycles", self.fork_cycles as i64),
            ("l1-bytes", self.cache_bytes[0] as i64),
            ("l2-bytes", self.cache_bytes[1] as i64),
            ("l3-bytes", self.cache_bytes[2] as i64),
        ]
    }
}
