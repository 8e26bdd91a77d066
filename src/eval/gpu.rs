//! Runs a `gpu.launch`: one workgroup after another, and in each every thread up to its next barrier.

use super::Arithmetic;
use super::array::{Array, Cell};
use super::code::{Body, Code, Form};
use super::memory::{Origin, View};
use super::scalar::Scalar;
use super::value::{Val, indices};
use super::warpgroups::Products;
use super::worker::{Worker, unsupported};
use crate::ir::{
    Arith, FRAGMENT, FloatKind, Gpu, LAUNCH_ARGUMENTS, MemRef, NvGpu, OpKind, Scf, Type,
};
use crate::target::SUBGROUP_SIZE;
use crate::{Error, Result};
use std::collections::VecDeque;

const MOST_THREADS: i64 = 1024;

/// What a thread of a launch knows beside its values.
#[derive(Default)]
pub struct GpuThread {
    pub id: i64,
    /// Those in workgroup memory, each with its address there.
    pub buffers: Vec<(i64, View)>,
    pub products: Products,
    /// The first arguments of the launch's body.
    indices: [i64; LAUNCH_ARGUMENTS],
    /// Asynchronous copies, by group: each element's place and value. The last group is still open.
    copies: VecDeque<Vec<(View, i64, Cell)>>,
}

/// A block that holds a barrier or a shuffle, and so may be left and resumed.
struct Frame<'c> {
    owner: &'c Code<'c>,
    region: usize,
    next: usize,
}

struct Thread<'c> {
    slots: Vec<Val>,
    state: GpuThread,
    frames: Vec<Frame<'c>>,
    /// The barrier or the shuffle that it has come to.
    waits_at: Option<&'c Code<'c>>,
}

impl<'c> Frame<'c> {
    fn body(&self) -> &'c Body<'c> {
        &self.owner.regions[self.region][0]
    }
}

/// The x, y and z of a position. The first varies fastest.
fn ids(position: i64, sizes: &[i64]) -> [i64; 3] {
    [position % sizes[0], position / sizes[0] % sizes[1], position / sizes[0] / sizes[1]]
}

fn is_shuffle(code: &Code) -> bool {
    code.op.is(Gpu::Shuffle)
}

impl Worker<'_> {
    pub fn gpu(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let (op, Some(thread)) = (code.op, &mut self.gpu_thread) else {
            return match code.op.kind {
                OpKind::Gpu(Gpu::Launch) => self.launch(code, &indices(args)?).map(|()| vec![]),
                // Outside a launch, code that asks the hardware who it is runs as the only unit there is.
                OpKind::Gpu(Gpu::LaneId | Gpu::SubgroupId) => Ok(vec![0.into()]),
                OpKind::Gpu(Gpu::SubgroupSize | Gpu::NumSubgroups) => Ok(vec![1.into()]),
                kind => Err(unsupported(kind)),
            };
        };
        let threads: i64 = thread.indices[LAUNCH_ARGUMENTS - 3..].iter().product();
        let answer = match op.kind {
            OpKind::Gpu(Gpu::LaneId) => Some(thread.id % SUBGROUP_SIZE),
            OpKind::Gpu(Gpu::SubgroupId) => Some(thread.id / SUBGROUP_SIZE),
            OpKind::Gpu(Gpu::SubgroupSize) => Some(SUBGROUP_SIZE),
            OpKind::Gpu(Gpu::NumSubgroups) => Some((threads + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE),
            _ => op.launch_argument().map(|nth| thread.indices[nth]),
        };
        if let Some(answer) = answer {
            return Ok(vec![answer.into()]);
        }
        match op.kind {
            OpKind::MemRef(MemRef::ExtractAlignedPointerAsIndex) => {
                let buffer = args[0].view()?.buffer;
                let own = thread.buffers.iter().find(|(_, view)| view.buffer == buffer);
                return Ok(vec![own.ok_or_else(|| unsupported(op.kind))?.0.into()]);
            }
            OpKind::NvGpu(NvGpu::CreateGroup) => thread.copies.push_back(vec![]),
            OpKind::NvGpu(NvGpu::Wait) => {
                let left = op.int("numGroups").unwrap_or(0) as usize + 1;
                let done = thread.copies.len().saturating_sub(left);
                for (view, position, cell) in thread.copies.drain(..done).flatten() {
                    self.world.memory.store(&view, position, cell)?;
                }
            }
            OpKind::NvGpu(NvGpu::AsyncCopy) => self.start_copy(code, args)?,
            // A subgroup's first lane does the work of all.
            OpKind::Gpu(Gpu::MmaConstant | Gpu::MmaLoad | Gpu::MmaCompute | Gpu::MmaStore) => {
                if thread.id % SUBGROUP_SIZE == 0 {
                    return self.matrix_op(code, args);
                }
            }
            kind => return Err(unsupported(kind)),
        }
        Ok(vec![Val::Scalar(Some(0)); op.results.len()])
    }

    fn launch<'c>(&mut self, code: &'c Code<'c>, sizes: &[i64]) -> Result<()> {
        let (grid, block) = sizes.split_at(3);
        let [workgroups, count] = [grid, block].map(super::layout::count);
        if sizes.iter().any(|&size| size < 1) || count > MOST_THREADS {
            return Err(Error::new(format!(
                "no GPU launches {grid:?} workgroups of {block:?} threads"
            )));
        }
        self.reserve(&[workgroups])?;
        let thread = |id| Thread {
            slots: self.slots.clone(),
            state: GpuThread { id, ..GpuThread::default() },
            frames: vec![],
            waits_at: None,
        };
        let mut threads: Vec<Thread> = (0..count).map(thread).collect();
        let mut order: Vec<i64> = (0..workgroups).collect();
        self.world.random.shuffle(&mut order);
        let (body, phase) = (&code.regions[0][0], self.world.memory.clock.tick());
        let offsets = code.op.workgroup_offsets();
        for workgroup in order {
            self.world.memory.clock.begin_turn(phase);
            self.scoped(|worker| {
                let mut buffers: Vec<View> = vec![];
                for buffer in &code.op.body().args[LAUNCH_ARGUMENTS..] {
                    let sizes = super::value::sizes(buffer.ty(), &mut [].iter())?;
                    buffers.push(worker.allocate(buffer.ty(), &sizes, Origin::Stack, None)?);
                }
                for thread in &mut threads {
                    let own = [&ids(workgroup, grid), &ids(thread.state.id, block), sizes].concat();
                    thread.state.indices.copy_from_slice(&own);
                    let values = own.into_iter().map(Val::from);
                    for (&slot, value) in
                        body.args.iter().zip(values.chain(buffers.iter().cloned().map(Val::from)))
                    {
                        thread.slots[slot] = value;
                    }
                    thread.state.copies = [vec![]].into();
                    thread.state.products = Products::default();
                    thread.state.buffers = offsets.iter().copied().zip(buffers.clone()).collect();
                    thread.frames.push(Frame { owner: code, region: 0, next: 0 });
                }
                worker.workgroup(&mut threads)
            })?;
            self.world.memory.clock.end_turn();
        }
        Ok(())
    }

    fn workgroup(&mut self, threads: &mut [Thread]) -> Result<()> {
        let mut order: Vec<usize> = (0..threads.len()).collect();
        let mut phase = self.world.memory.clock.reserve_turns(threads.len());
        loop {
            self.world.random.shuffle(&mut order);
            for &nth in &order {
                let thread = &mut threads[nth];
                std::mem::swap(&mut self.slots, &mut thread.slots);
                self.gpu_thread = Some(std::mem::take(&mut thread.state));
                let stop = self.in_reserved_turn(&phase, nth, |it| it.resume(&mut thread.frames));
                thread.state = self.gpu_thread.take().unwrap_or_default();
                std::mem::swap(&mut self.slots, &mut thread.slots);
                thread.waits_at = stop?;
            }
            let stop = threads.iter().find_map(|thread| thread.waits_at);
            let Some(stop) = stop else { return Ok(()) };
            if !threads.iter().all(|it| it.waits_at.is_some_and(|own| std::ptr::eq(own, stop))) {
                let mut error =
                    stop.op.error("is reached by some threads of a workgroup, and not by others");
                error.undecided = is_shuffle(stop);
                return Err(error);
            }
            match is_shuffle(stop) {
                true => shuffle(stop, threads)?,
                false => phase = self.world.memory.clock.reserve_turns(threads.len()),
            }
        }
    }

    fn in_reserved_turn<T>(
        &mut self,
        phase: &std::ops::Range<u64>,
        nth: usize,
        job: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.world.memory.clock.begin_reserved_turn(phase, nth);
        let result = job(self);
        self.world.memory.clock.end_reserved_turn(phase);
        result
    }

    /// Runs a thread to its end, or up to an op at which it must wait for the others.
    fn resume<'c>(&mut self, frames: &mut Vec<Frame<'c>>) -> Result<Option<&'c Code<'c>>> {
        while let Some(frame) = frames.last_mut() {
            let (owner, body) = (frame.owner, frame.body());
            let code = &body.ops[frame.next];
            frame.next += 1;
            self.spend(1)?;
            if frame.next == body.ops.len() {
                let mut values = self.values(&code.operands);
                if owner.op.is(Scf::For) {
                    let [index, step] = [body.args[0], owner.operands[2]].map(|it| &self.slots[it]);
                    values.insert(0, index.index()?.saturating_add(step.index()?).into());
                }
                frames.pop();
                self.enter(owner, values, frames).map_err(|error| error.or_at(owner.op.span))?;
            } else if matches!(code.form, Form::Barrier) || is_shuffle(code) {
                return Ok(Some(code));
            } else if code.holds_barrier {
                self.descend(code, frames).map_err(|error| error.or_at(code.op.span))?;
            } else {
                self.step(code)?;
            }
        }
        Ok(None)
    }

    fn descend<'c>(&mut self, code: &'c Code<'c>, frames: &mut Vec<Frame<'c>>) -> Result<()> {
        let args = self.values(&code.operands);
        match code.op.kind {
            OpKind::Scf(Scf::For)
                if code.op.operands[0].ty().is_index() && args[2].index()? > 0 =>
            {
                self.enter(code, [&args[..1], &args[3..]].concat(), frames)
            }
            OpKind::Scf(Scf::If) => {
                let region = usize::from(!args[0].condition()?);
                let is_there = !code.regions[region].is_empty();
                frames.extend(is_there.then_some(Frame { owner: code, region, next: 0 }));
                Ok(())
            }
            _ => Err(Error::undecided(format!(
                "the interpreter cannot run a barrier in this `{}`",
                code.op.kind.name()
            ))),
        }
    }

    /// Starts a loop's trip with this index and these carried values, if it has one. Otherwise the op ends.
    fn enter<'c>(
        &mut self,
        owner: &'c Code<'c>,
        mut values: Vec<Val>,
        frames: &mut Vec<Frame<'c>>,
    ) -> Result<()> {
        if owner.op.is(Scf::For) {
            if values[0].index()? < self.slots[owner.operands[1]].index()? {
                self.bind(&owner.regions[0][0].args, values);
                frames.push(Frame { owner, region: 0, next: 0 });
                return Ok(());
            }
            values.remove(0);
        }
        self.bind(&owner.results, values);
        Ok(())
    }

    /// The elements are undefined until the thread waits for them.
    fn start_copy(&mut self, code: &Code, args: &[Val]) -> Result<()> {
        let (count, from) = (code.op.int("dstElements").unwrap_or(0), 1 + code.op.segment(1).len());
        if !code.op.segment(4).is_empty() {
            return Err(unsupported(code.op.kind));
        }
        let (target, source) = (args[0].view()?, args[from].view()?);
        let (mut to, mut at) = (indices(&args[1..from])?, indices(&args[from + 1..])?);
        let (first_to, first_at) = (target.layout.position(&to)?, source.layout.position(&at)?);
        if count < 1 || first_to % count != 0 || first_at % count != 0 {
            return Err(Error::new("an asynchronous copy is not aligned to its own size"));
        }
        for _ in 0..count {
            let cell = self.world.memory.load(source, source.layout.position(&at)?)?;
            let position = target.layout.position(&to)?;
            self.world.memory.store(target, position, None)?;
            let open = self.gpu_thread.as_mut().and_then(|thread| thread.copies.back_mut());
            open.into_iter().for_each(|group| group.push((target.clone(), position, cell)));
            to.last_mut().into_iter().chain(at.last_mut()).for_each(|last| *last += 1);
        }
        Ok(())
    }

    fn matrix_op(&mut self, code: &Code, args: &[Val]) -> Result<Vec<Val>> {
        let op = code.op;
        let matrix = |element, cells| Array { element, shape: vec![FRAGMENT; 2], cells };
        let (lead, size) = (op.int("leadDimension").unwrap_or(0), FRAGMENT as usize);
        let steps = if op.attr("transpose").is_some() { [1, lead] } else { [lead, 1] };
        let places = |address: &[Val]| {
            let first = address[0].view()?.layout.position(&indices(&address[1..])?)?;
            if first % FRAGMENT != 0 || lead % (FRAGMENT / 2) != 0 {
                return Err(Error::new(
                    "a matrix does not have the alignment that tensor cores need",
                ));
            }
            let place = move |at: i64| first + at / FRAGMENT * steps[0] + at % FRAGMENT * steps[1];
            Ok((0..FRAGMENT * FRAGMENT).map(place))
        };
        if !op.results.first().unwrap_or(&op.operands[0]).ty().is_fragment() {
            return Err(unsupported(op.kind));
        }
        let result = match op.kind {
            OpKind::Gpu(Gpu::MmaConstant) => {
                matrix(op.operands[0].ty(), vec![args[0].cell()?; size * size])
            }
            OpKind::Gpu(Gpu::MmaLoad) => {
                let view = args[0].view()?;
                let cells = places(args)?.map(|at| self.world.memory.load(view, at));
                matrix(view.element, cells.collect::<Result<_>>()?)
            }
            OpKind::Gpu(Gpu::MmaStore) => {
                let (view, mut cells) =
                    (args[1].view()?, places(&args[1..])?.zip(&args[0].dense()?.cells));
                cells.try_for_each(|(at, &cell)| self.world.memory.store(view, at, cell))?;
                return Ok(vec![]);
            }
            _ => {
                let (a, b, mut c) = (args[0].dense()?, args[1].dense()?, args[2].dense()?.clone());
                let [half, single] = [FloatKind::F16, FloatKind::F32].map(Type::float);
                if [a.element, b.element, c.element] != [half, half, single] {
                    return Err(unsupported(op.kind));
                }
                self.spend((size * size * size) as u64)?;
                for (at, sum) in c.cells.iter_mut().enumerate() {
                    let terms = (0..size)
                        .map(|k| (a.cells[at / size * size + k], b.cells[k * size + at % size]));
                    *sum =
                        sum_of_products(&mut self.world.arithmetic, FloatKind::F16, *sum, terms)?;
                }
                c
            }
        };
        Ok(vec![result.into()])
    }
}

/// In f32, of factors that are narrower.
pub(super) fn sum_of_products(
    arithmetic: &mut Arithmetic,
    narrow: FloatKind,
    start: Cell,
    mut terms: impl Iterator<Item = (Cell, Cell)>,
) -> Result<Cell> {
    let single = Type::float(FloatKind::F32);
    let (times, plus) = (Scalar::new(Arith::MulF, single)?, Scalar::new(Arith::AddF, single)?);
    let widened = |cell: Cell| cell.map(|it| FloatKind::F32.to_bits(narrow.value_of(it)));
    terms.try_fold(start, |sum, (a, b)| {
        let term = arithmetic.binary(&times, widened(a), widened(b))?;
        arithmetic.binary(&plus, sum, term)
    })
}

fn shuffle(code: &Code, threads: &mut [Thread]) -> Result<()> {
    if code.op.attr("mode").and_then(|mode| mode.parameters()) != Some("shuffle_mode xor") {
        return Err(unsupported(code.op.kind).or_at(code.op.span));
    }
    let values: Vec<Val> = threads.iter().map(|it| it.slots[code.operands[0]].clone()).collect();
    for (nth, thread) in threads.iter_mut().enumerate() {
        let [offset, width] = [1, 2].map(|operand| thread.slots[code.operands[operand]].index());
        let (offset, width) = (offset?, width?);
        let other = values.get(nth ^ offset as usize).filter(|_| offset < width);
        thread.slots[code.results[0]] = other.cloned().unwrap_or(Val::Scalar(None));
        thread.slots[code.results[1]] = i64::from(other.is_some()).into();
    }
    Ok(())
}
