//! The ops of the `gpu` dialect that kernels, scopes and loop schedules deal with, and `nvgpu`'s asynchronous copies.

use crate::Result;
use crate::ir::spec::{Memory, Spec, op};
use crate::ir::{Attr, Block, Op, Type, TypeKind, Value};

/// A launch's body takes its workgroup's ids, its thread's, and the counts of each. Its buffers in workgroup memory follow.
pub const LAUNCH_ARGUMENTS: usize = 12;
/// The number of those buffers.
pub const ATTRIBUTIONS: &str = "workgroup_attributions";
/// On a launch: the device that it was lowered for.
pub const DEVICE: &str = "nestegg.device";
/// The side of the matrices that tensor cores multiply.
pub const FRAGMENT: i64 = 16;
/// Of each buffer in workgroup memory, in bytes. Tensor cores need as much.
pub const BUFFER_ALIGNMENT: u64 = 32;
/// Of the first such buffer. A swizzled operand needs as much.
pub const WORKGROUP_MEMORY_ALIGNMENT: u64 = 1024;

dialect! {
    Gpu;
    Barrier = "gpu.barrier" => op("").form("{}").effectful(),
    BlockDim = "gpu.block_dim" => along_dimension(),
    BlockId = "gpu.block_id" => along_dimension(),
    GridDim = "gpu.grid_dim" => along_dimension(),
    ThreadId = "gpu.thread_id" => along_dimension(),
    LaneId = "gpu.lane_id" => op("#upper_bound?: index -> %id: index").form(&format!("{BOUND} {{}}")),
    NumSubgroups = "gpu.num_subgroups" => of_subgroups(),
    SubgroupId = "gpu.subgroup_id" => of_subgroups(),
    SubgroupSize = "gpu.subgroup_size" => of_subgroups(),
    // Every lane must reach it, so it may not move as a pure op would.
    SubgroupReduce = "gpu.subgroup_reduce" => op("%value, #op: keyword(gpu<all_reduce_op), \
            #uniform?: unit, #cluster_size?: i32, #cluster_stride?: i32 -> %result: like(value)")
        .form("#op %value ?{uniform#uniform}? \
            ?{cluster(size = #cluster_size?{, stride = #cluster_stride}?)}? {} : !*")
        .effectful()
        .implies(|_| {
            let one = Attr::Int(1, Type::int(32));
            [("cluster_stride".into(), one)].into()
        }),
    Launch = "gpu.launch" => op("%dependencies*, %grid_x: index, %grid_y: index, %grid_z: index, \
            %block_x: index, %block_y: index, %block_z: index, %cluster_x?: index, \
            %cluster_y?: index, %cluster_z?: index, %shared_bytes?: integer, $body+: gpu.terminator")
        .form("@launch $body {}")
        .effectful()
        .check(check_launch),
    Terminator = "gpu.terminator" => op("").form("{}").terminator(),
    Shuffle = "gpu.shuffle" => op("%value, %offset: integer, %width: integer, \
            #mode: keyword(gpu<shuffle_mode) -> %result: like(value), %valid: i1")
        .form("#mode %value, %offset, %width {} : !value")
        .effectful(),
    MmaConstant = "gpu.subgroup_mma_constant_matrix" => op("%value -> %matrix")
        .form("%value {} : !matrix"),
    MmaLoad = "gpu.subgroup_mma_load_matrix" => op(&format!("{MATRIX_ACCESS} -> %matrix"))
        .form("%memref[%indices] {} : !memref -> !matrix")
        .memory(Memory::ReadIfBuffer),
    MmaStore = "gpu.subgroup_mma_store_matrix" => op(&format!("%matrix, {MATRIX_ACCESS}"))
        .form("%matrix, %memref[%indices] {} : !matrix, !memref")
        .effectful(),
    MmaCompute = "gpu.subgroup_mma_compute" => op("%a, %b, %c, #a_transpose?: unit, \
            #b_transpose?: unit -> %result: like(c)")
        .form("%a, %b, %c {} : !a, !b -> !c"),
}

dialect! {
    NvGpu;
    AsyncCopy = "nvgpu.device_async_copy" => op("%target: memref, %to*: indices(target), \
            %source: memref, %from*: indices(source), %present?: index, #dstElements: index, \
            #bypassL1?: unit -> %token")
        .form("%source[%from], %target[%to], #dstElements?{, %present}? {} : !source to !target")
        .effectful()
        .infers(|_| vec![Type::copy_token()]),
    CreateGroup = "nvgpu.device_async_create_group" => op("%tokens* -> %token")
        .form("%tokens {}")
        .effectful()
        .infers(|_| vec![Type::copy_token()]),
    Wait = "nvgpu.device_async_wait" => op("%token, #numGroups?: i32").form("%token {}").effectful(),
}

const MATRIX_ACCESS: &str =
    "%memref: memref, %indices*: indices(memref), #leadDimension: index, #transpose?: unit";
const MATRIX: &str = "!gpu.mma_matrix<";

impl Type {
    pub fn copy_token() -> Self {
        TypeKind::Opaque("!nvgpu.device.async.token".into()).into()
    }

    /// A subgroup's part of the left operand, `A`, the right one, `B`, or the sums, `C`.
    pub fn fragment(element: Self, role: char) -> Self {
        TypeKind::Opaque(format!("{MATRIX}{FRAGMENT}x{FRAGMENT}x{element}, \"{role}Op\">")).into()
    }

    pub fn is_fragment(self) -> bool {
        let start = || format!("{MATRIX}{FRAGMENT}x{FRAGMENT}x");
        matches!(self.kind(), TypeKind::Opaque(text) if text.starts_with(&start()))
    }
}

/// The ops that give a launch's first arguments, three each.
const LAUNCH_QUERIES: [Gpu; 4] = [Gpu::BlockId, Gpu::ThreadId, Gpu::GridDim, Gpu::BlockDim];

impl Op {
    /// The op that gives one of the first arguments of a launch's body.
    pub fn launch_query(argument: usize) -> Self {
        let dimension = Attr::Opaque(format!("#gpu<dim {}>", ["x", "y", "z"][argument % 3]));
        Self::new(LAUNCH_QUERIES[argument / 3], &[], &[Type::index()]).with("dimension", dimension)
    }

    /// The inverse of `launch_query`.
    pub fn launch_argument(&self) -> Option<usize> {
        let level = LAUNCH_QUERIES.iter().position(|&kind| self.is(kind))?;
        let dimension = self.attr("dimension")?.parameters()?;
        Some(3 * level + ["dim x", "dim y", "dim z"].iter().position(|&it| it == dimension)?)
    }

    /// Where each of a launch's buffers starts in workgroup memory, and then where the last ends.
    pub fn workgroup_offsets(&self) -> Vec<i64> {
        let bytes = |it: &Value| {
            it.ty().static_count().unwrap_or(0) as u64 * it.ty().element().bytes().unwrap_or(8)
        };
        let ends = self.body().args[LAUNCH_ARGUMENTS..].iter().scan(0, |end, it| {
            *end += bytes(it).next_multiple_of(BUFFER_ALIGNMENT) as i64;
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// A launch of so many workgroups and threads, along x, y and z each.
    pub fn launch(sizes: [Value; 6], body: Block) -> Self {
        let none: &[Value] = &[];
        let groups: Vec<&[Value]> =
            [none].into_iter().chain(sizes.chunks(1)).chain([none; 4]).collect();
        let mut launch = Self::segmented(Gpu::Launch, &groups, &[]);
        launch
            .attributes
            .insert(ATTRIBUTIONS.into(), Attr::i64((body.args.len() - LAUNCH_ARGUMENTS) as i64));
        launch.with_region(body)
    }
}

fn check_launch(op: &Op) -> Result<()> {
    ensure!(op, op.operands.len() == 6, "cannot have dependencies, clusters or dynamic memory");
    let (indices, buffers) = op.body().args.split_at_checked(LAUNCH_ARGUMENTS).unwrap_or_default();
    let has_indices = !indices.is_empty() && indices.iter().all(|it| it.ty().is_index());
    ensure!(op, has_indices, "needs {LAUNCH_ARGUMENTS} index arguments");
    let is_plain = |ty: Type| ty.has_identity_layout() && ty.static_count().is_some();
    let fits = op.int(ATTRIBUTIONS).unwrap_or(0) == buffers.len() as i64
        && buffers.iter().all(|buffer| is_plain(buffer.ty()));
    ensure!(op, fits, "can have only workgroup buffers, of static sizes");
    Ok(())
}

const BOUND: &str = "?{upper_bound #upper_bound}?";

fn along_dimension() -> Spec {
    op("#dimension: keyword(gpu<dim), #upper_bound?: index -> %result: index")
        .form(&format!("#dimension {BOUND} {{}}"))
}

fn of_subgroups() -> Spec {
    op("#upper_bound?: index -> %result: index").form(&format!("{BOUND} {{}} : !result"))
}
