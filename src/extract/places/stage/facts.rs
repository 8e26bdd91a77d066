//! What staging finds out about a function's values.

use crate::ir::{Attr, Mixed, Slice, Value, ValueMap, resolve};
use crate::lang::ASSUMED_SIZE;
use rustc_hash::FxHashSet;

/// Tensors that control flow merges: whichever input arrives becomes the outputs.
#[derive(Clone, Debug)]
pub struct Join {
    pub inputs: Vec<Value>,
    pub outputs: Vec<Value>,
    /// All inputs have the same sizes, and these are known before the first is computed.
    pub steady: bool,
    /// It merges branches, so no input depends on an output.
    pub acyclic: bool,
    /// It must keep to one buffer.
    pub confined: bool,
    /// The same for the joins of one op.
    pub group: usize,
    /// Its position among the tensors that arrive together.
    pub lane: usize,
}

/// What is known of a staged function's values.
#[derive(Default)]
pub struct Staged {
    pub(super) sizes: ValueMap<Vec<Mixed>>,
    pub spaces: ValueMap<Attr>,
    pub constants: ValueMap<i64>,
    /// Indices that are a constant plus multiples of other values.
    pub terms: ValueMap<Vec<(Value, i64)>>,
    /// What an index is known not to exceed.
    pub bounds: ValueMap<i64>,
    /// The copies that something is going to write into.
    pub changed: FxHashSet<Value>,
    /// The arguments that nothing may overwrite.
    pub read_only: FxHashSet<Value>,
    /// The results of `alloc_tensor`, each of which is a buffer of its own.
    pub anchored: FxHashSet<Value>,
    /// The allocations that only `to_tensor` and `materialize_in_destination` use.
    pub private: FxHashSet<Value>,
    /// The operand that each copy stands for.
    pub(super) originals: ValueMap,
    pub joins: Vec<Join>,
    /// The arguments through which a parallel op's workers build a result, and what each starts as.
    pub shared: ValueMap,
}

impl Staged {
    pub fn fold(&self, item: Mixed) -> Mixed {
        match item {
            Mixed::Dynamic(value) => self.constants.get(&value).map_or(item, |&n| Mixed::Static(n)),
            Mixed::Static(_) => item,
        }
    }

    pub fn sizes(&self, tensor: Value) -> Vec<Mixed> {
        let known = self.sizes.get(&tensor).cloned();
        known.unwrap_or_else(|| Mixed::sizes(tensor.ty(), &[]))
    }

    /// An estimate where a size is known only at run time.
    pub fn bytes(&self, value: Value) -> f64 {
        let estimate = |size: &Mixed| size.as_static().map_or(ASSUMED_SIZE, |size| size as f64);
        let count = match value.ty().static_count() {
            Some(count) => count as f64,
            None if value.ty().is_tensor() => self.sizes(value).iter().map(estimate).product(),
            None => f64::INFINITY,
        };
        count * value.ty().element().bytes().unwrap_or(8) as f64
    }

    pub fn original(&self, copy: Value) -> Value {
        resolve(&self.originals, copy)
    }

    /// Gives `value` the sizes and the memory space of `model`.
    pub fn inherit(&mut self, value: Value, model: Value) {
        self.set_sizes(value, &self.sizes(model));
        self.inherit_space(value, model);
    }

    pub(super) fn inherit_space(&mut self, value: Value, model: Value) {
        if let Some(space) = self.spaces.get(&model).or(model.ty().memory_space()) {
            self.spaces.insert(value, space.clone());
        }
    }

    pub(super) fn set_sizes(&mut self, value: Value, sizes: &[Mixed]) {
        if value.ty().static_count().is_none() {
            let size = |(dim, &size): (&Option<i64>, _)| dim.map_or(self.fold(size), Mixed::Static);
            let sizes = value.ty().shape().iter().zip(sizes).map(size).collect();
            self.sizes.insert(value, sizes);
        }
    }

    pub fn fold_slice(&self, slice: &Slice) -> Slice {
        let fold = |list: &Vec<Mixed>| list.iter().map(|&item| self.fold(item)).collect();
        let [offsets, sizes, strides] = [&slice.offsets, &slice.sizes, &slice.strides].map(fold);
        Slice { offsets, sizes, strides }
    }

    /// Whether a slice of `whole` with the type of `part` is all of it.
    pub fn is_whole(&self, slice: &Slice, whole: Value, part: Value) -> bool {
        whole.ty().rank() == part.ty().rank()
            && self.fold_slice(slice) == Slice::whole(&self.sizes(whole))
    }
}
