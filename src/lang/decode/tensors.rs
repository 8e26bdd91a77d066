//! Decodes views and reshapes.

use super::Decoder;
use crate::ir::{Dim, Elements, Mixed, Op, Slice, Tensor, Type, Value, reassociation_attr};
use crate::lang::calls::unlinked_call;
use crate::lang::program::Term;
use crate::lang::weights::Packing;
use crate::lang::{Access, Head, Index, Shape};
use std::sync::Arc;

pub(super) fn tensor_type(sizes: &[Index], element: Type) -> Type {
    Type::tensor(&sizes.iter().map(|size| size.as_constant()).collect::<Vec<_>>(), element)
}

fn without_units(shape: &[Dim]) -> Vec<Dim> {
    shape.iter().copied().filter(|&size| size != Some(1)).collect()
}

/// Joins each dimension of size 1 to the next other one, or failing that to the last.
fn unit_groups(shape: &[Dim]) -> Vec<Vec<usize>> {
    let mut groups = vec![vec![]; without_units(shape).len()];
    for dim in 0..shape.len() {
        let group = without_units(&shape[..dim]).len().min(groups.len().saturating_sub(1));
        groups.get_mut(group).into_iter().for_each(|group| group.push(dim));
    }
    groups
}

fn reshape(kind: Tensor, operands: &[Value], groups: &[Vec<usize>], result: Type) -> Op {
    Op::new(kind, operands, &[result]).with("reassociation", reassociation_attr(groups))
}

impl Decoder<'_> {
    pub(super) fn tensor(&mut self, head: Head, operands: &[Arc<Term>]) -> Value {
        match head {
            Head::Empty(element, shape) => self.empty(element, shape),
            Head::Size(dim) => {
                let tensor = self.value(&operands[0]);
                let dims =
                    tensor.ty().shape().iter().enumerate().filter(|(_, size)| **size != Some(1));
                let size =
                    self.builder().dim(tensor, dims.map(|(dim, _)| dim).nth(dim).unwrap_or(dim));
                self.builder().materialise(size)
            }
            Head::View(access) => {
                if let Some(tile) = self.read_in_place(&operands[0], access) {
                    return tile;
                }
                let source = self.shaped(&operands[0], access.source);
                match access.groups() {
                    Some(groups) => {
                        let sizes = self.indices(&access.shape);
                        self.expand(source, &groups, &sizes)
                    }
                    None => {
                        let ty = tensor_type(&access.shape, source.ty().element());
                        let op = self.slice(access).op(Tensor::ExtractSlice, &[source], &[ty]);
                        self.builder().value(op)
                    }
                }
            }
            Head::Merge(split) => {
                let source = self.shaped(&operands[0], split.shape);
                let ty = tensor_type(&split.source, source.ty().element());
                let op = reshape(
                    Tensor::CollapseShape,
                    &[source],
                    &split.groups().unwrap_or_default(),
                    ty,
                );
                self.builder().value(op)
            }
            Head::Table(table) => {
                let ty = tensor_type(&table.shape, table.element);
                self.builder().elements(Elements::from_bits(ty, table.bits().into_iter().flatten()))
            }
            Head::Insert(slice) => self.insert(operands, slice),
            Head::Call(name, element, shape, _) => {
                let mut arguments = vec![];
                for operand in operands {
                    let value = self.value(operand);
                    arguments.push(match value.ty().is_tensor() {
                        true => self.coerce(
                            value,
                            Type::tensor(&without_units(value.ty().shape()), value.ty().element()),
                        ),
                        false => value,
                    });
                }
                self.builder().value(unlinked_call(&name, &arguments, tensor_type(&shape, element)))
            }
            Head::Prepacked(access) => {
                let weights = self.value(&operands[0]);
                Packing::of(access, weights.ty().element()).apply(self.builder(), weights)
            }
            _ => unreachable!("extraction puts {head:?} only in kernels and loops"),
        }
    }

    pub(super) fn empty(&mut self, element: Type, shape: Shape) -> Value {
        let sizes = self.indices(&shape);
        self.builder().empty_tensor(&sizes, element)
    }

    /// A tensor with exactly the type that the language gives to its shape.
    pub(super) fn shaped(&mut self, term: &Arc<Term>, shape: Shape) -> Value {
        let value = self.value(term);
        self.coerce(value, tensor_type(&shape, value.ty().element()))
    }

    /// Adds and removes dimensions of size 1, and static knowledge of the others.
    pub(super) fn coerce(&mut self, mut value: Value, ty: Type) -> Value {
        if value.ty() == ty {
            return value;
        }
        let (from, element) = (value.ty().shape(), ty.element());
        if from.contains(&Some(1)) {
            let squeezed = Type::tensor(&without_units(from), element);
            value = self.builder().value(reshape(
                Tensor::CollapseShape,
                &[value],
                &unit_groups(from),
                squeezed,
            ));
        }
        let squeezed = Type::tensor(&without_units(ty.shape()), element);
        if value.ty() != squeezed {
            value = self.builder().value(Op::new(Tensor::Cast, &[value], &[squeezed]));
        }
        if squeezed == ty {
            return value;
        }
        let mut others = self.builder().dims(value).into_iter();
        let size =
            |&size: &Dim| if size == Some(1) { Some(Mixed::Static(1)) } else { others.next() };
        let sizes: Vec<Mixed> = ty.shape().iter().filter_map(size).collect();
        self.expand(value, &unit_groups(ty.shape()), &sizes)
    }

    fn expand(&mut self, source: Value, groups: &[Vec<usize>], sizes: &[Mixed]) -> Value {
        let ty = Type::tensor(&Mixed::shape(sizes), source.ty().element());
        if ty.rank() == source.ty().rank() {
            return source;
        }
        let (numbers, dynamic) = Mixed::split(sizes);
        let op = reshape(Tensor::ExpandShape, &[&[source], &dynamic[..]].concat(), groups, ty);
        self.builder().value(op.with("static_output_shape", numbers))
    }

    pub(super) fn slice(&mut self, access: Access) -> Slice {
        let mut slice = Slice { offsets: vec![], sizes: vec![], strides: vec![] };
        for row in &access.rows {
            let (size, stride) =
                row.single().map_or((1.into(), 1), |(dim, step)| (access.shape[dim], step));
            slice.offsets.push(self.index(row.offset));
            slice.sizes.push(self.index(size));
            slice.strides.push(Mixed::Static(stride));
        }
        slice
    }
}
