//! PCF's scopes and synchronisation. A new one is one implementation and one entry in its table.

use super::{Attr, Builder, Gpu, Mixed, Op, Type};
use crate::error::{Error, Result};

/// What runs the workers of a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    /// The code that reaches the op is its only worker.
    One,
    /// Threads that the op starts and joins.
    Threads,
    /// Hardware units that all reach the op, each with its own id.
    Hardware,
}

/// One worker's place along one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Worker {
    pub id: Mixed,
    pub count: Mixed,
}

impl Worker {
    pub const ALONE: Self = Self { id: Mixed::Static(0), count: Mixed::Static(1) };
}

/// A group of workers, and the memory that they share. Errors point at the builder's span.
pub trait Scope: Sync {
    /// The attribute as it is written, without parameters.
    fn name(&self) -> &'static str;

    fn workers(&self) -> Workers;

    /// The place, along the fastest dimension, of the code that reaches an op of this scope.
    /// It is alone along every other dimension.
    fn worker(&self, _: &mut Builder) -> Result<Worker> {
        Ok(Worker::ALONE)
    }

    /// Makes each worker's writes visible to the others. Joining threads already does.
    fn barrier(&self, _: &mut Builder) -> Result<()> {
        Ok(())
    }

    /// Where a `pcf.alloc` lives; `None` is the default memory space.
    fn memory_space(&self, _: &Builder) -> Result<Option<Attr>> {
        Ok(None)
    }

    /// The preferred alignment of an allocation, in bytes.
    fn alignment(&self) -> i64 {
        16
    }

    fn attr(&self) -> Attr {
        Attr::Opaque(self.name().into())
    }
}

/// When the writes to a `!pcf.sref` become visible.
pub trait SyncScope: Sync {
    /// The attribute as it is written.
    fn name(&self) -> &'static str;

    /// Whether the op that owns the reference must end with its scope's barrier.
    fn needs_barrier_on_return(&self) -> bool;

    fn attr(&self) -> Attr {
        Attr::Opaque(self.name().into())
    }
}

const SCOPES: [&dyn Scope; 5] = [&Sequential, &TestScope, &Workgroup, &Subgroup, &Lane];
const SYNC_SCOPES: [&dyn SyncScope; 1] = [&SyncOnReturn];

fn spells(attr: &Attr, name: &str) -> bool {
    matches!(attr, Attr::Opaque(text) if text.split('<').next() == Some(name))
}

pub fn scope(attr: &Attr) -> Option<&'static dyn Scope> {
    SCOPES.into_iter().find(|scope| spells(attr, scope.name()))
}

pub fn sync_scope(attr: &Attr) -> Option<&'static dyn SyncScope> {
    SYNC_SCOPES.into_iter().find(|sync| spells(attr, sync.name()))
}

/// The scope of a `pcf.generic` or a `pcf.loop`.
pub fn scope_of(op: &Op) -> Result<&'static dyn Scope> {
    op.attr("scope").and_then(scope).ok_or_else(|| {
        let known = SCOPES.map(|scope| scope.name()).join(", ");
        Error::at(op.span, format!("unknown scope; the scopes are {known}"))
    })
}

fn lacks<T>(scope: &dyn Scope, what: &str, builder: &Builder) -> Result<T> {
    Err(Error::at(builder.span, format!("{} has no {what}", scope.name())))
}

pub struct Sequential;

impl Scope for Sequential {
    fn name(&self) -> &'static str {
        "#pcf.sequential"
    }

    fn workers(&self) -> Workers {
        Workers::One
    }
}

/// Stands for any scope in tests of transformations, so it answers no query.
struct TestScope;

impl Scope for TestScope {
    fn name(&self) -> &'static str {
        "#pcf.test_scope"
    }

    fn workers(&self) -> Workers {
        Workers::Hardware
    }

    fn worker(&self, builder: &mut Builder) -> Result<Worker> {
        lacks(self, "worker ids", builder)
    }

    fn barrier(&self, builder: &mut Builder) -> Result<()> {
        lacks(self, "barrier", builder)
    }

    fn memory_space(&self, builder: &Builder) -> Result<Option<Attr>> {
        lacks(self, "memory to allocate", builder)
    }
}

/// OpenMP threads.
pub struct Workgroup;

impl Scope for Workgroup {
    fn name(&self) -> &'static str {
        "#iree_codegen.workgroup_scope"
    }

    fn workers(&self) -> Workers {
        Workers::Threads
    }

    /// A cache line, so that threads with whole rows share none.
    fn alignment(&self) -> i64 {
        64
    }
}

pub const WORKGROUP_MEMORY: &str = "#gpu.address_space<workgroup>";

fn gpu_worker(builder: &mut Builder, id: Gpu, count: Gpu) -> Result<Worker> {
    let mut query = |kind| Mixed::Dynamic(builder.value(Op::new(kind, &[], &[Type::index()])));
    Ok(Worker { id: query(id), count: query(count) })
}

struct Subgroup;

impl Scope for Subgroup {
    fn name(&self) -> &'static str {
        "#iree_gpu.subgroup_scope"
    }

    fn workers(&self) -> Workers {
        Workers::Hardware
    }

    fn worker(&self, builder: &mut Builder) -> Result<Worker> {
        gpu_worker(builder, Gpu::SubgroupId, Gpu::NumSubgroups)
    }

    fn barrier(&self, builder: &mut Builder) -> Result<()> {
        builder.push(Op::new(Gpu::Barrier, &[], &[]));
        Ok(())
    }

    fn memory_space(&self, _: &Builder) -> Result<Option<Attr>> {
        Ok(Some(Attr::Opaque(WORKGROUP_MEMORY.into())))
    }
}

pub const LANE_SCOPE: &str = "#iree_gpu.lane_scope";

struct Lane;

impl Scope for Lane {
    fn name(&self) -> &'static str {
        LANE_SCOPE
    }

    fn workers(&self) -> Workers {
        Workers::Hardware
    }

    fn worker(&self, builder: &mut Builder) -> Result<Worker> {
        gpu_worker(builder, Gpu::LaneId, Gpu::SubgroupSize)
    }

    fn barrier(&self, builder: &mut Builder) -> Result<()> {
        lacks(self, "barrier", builder)
    }

    fn memory_space(&self, builder: &Builder) -> Result<Option<Attr>> {
        lacks(self, "memory to allocate", builder)
    }
}

pub const SYNC_ON_RETURN: &str = "#pcf.sync_on_return";

/// Writes are visible once every worker has returned. A type spells it `sync(scope)`.
pub struct SyncOnReturn;

impl SyncScope for SyncOnReturn {
    fn name(&self) -> &'static str {
        SYNC_ON_RETURN
    }

    fn needs_barrier_on_return(&self) -> bool {
        true
    }
}
