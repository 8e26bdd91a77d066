//! Every row of an e-graph, numbered.

use crate::Result;
use egglog::ast::FunctionSubtype;
use egglog::{ArcSort, EGraph, FuncType, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// A position among all rows.
pub type RowId = usize;

type Fields = SmallVec<[Value; 6]>;

pub struct Tables {
    schemas: IndexMap<String, FuncType, FxBuildHasher>,
    /// By the schema's position and the fields: the output, and whether it is subsumed.
    rows: IndexMap<(usize, Fields), (Value, bool), FxBuildHasher>,
}

/// A term, a fact, or an entry of a function.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub schema: &'a FuncType,
    pub fields: &'a [Value],
    /// A term's class, or a function's value.
    pub output: Value,
    pub is_subsumed: bool,
}

/// A row as a match saw it, when its classes may still have had other names.
#[derive(Clone)]
pub struct Seen {
    pub row: RowId,
    /// Those among its fields, then a constructor's own.
    pub classes: SmallVec<[Value; 4]>,
}

impl<'a> Row<'a> {
    pub fn typed_fields(self) -> impl Iterator<Item = (&'a ArcSort, Value)> {
        self.schema.input.iter().zip(self.fields.iter().copied())
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        self.typed_fields().filter(|(sort, _)| sort.is_eq_sort()).map(|(_, class)| class)
    }

    /// Relations are constructors too.
    pub fn is_constructor(self) -> bool {
        self.schema.subtype == FunctionSubtype::Constructor
    }

    /// Whether it may be part of a program.
    pub fn is_term(self) -> bool {
        self.is_constructor() && matches!(self.schema.output.name(), "Value" | "Values" | "Writes")
    }
}

impl Tables {
    pub fn of(graph: &EGraph) -> Result<Self> {
        let mut tables = Self { schemas: IndexMap::default(), rows: IndexMap::default() };
        for (number, (name, table)) in graph.functions_iter().enumerate() {
            let mut add = |fields: &[Value], output| {
                tables.rows.insert((number, fields.into()), output);
            };
            match table.func_type().subtype {
                FunctionSubtype::Constructor => graph.constructor_enodes(name, |row| {
                    add(row.children, (row.eclass, row.subsumed))
                })?,
                FunctionSubtype::Custom => {
                    graph.function_entries(name, |row| add(row.inputs, (row.output, false)))?
                }
            }
            tables.schemas.insert(name.clone(), table.func_type().clone());
        }
        Ok(tables)
    }

    pub fn row(&self, row: RowId) -> Row<'_> {
        let ((schema, fields), &(output, is_subsumed)) =
            self.rows.get_index(row).expect("a row of these tables");
        Row { schema: &self.schemas[*schema], fields, output, is_subsumed }
    }

    pub fn rows(&self) -> impl ExactSizeIterator<Item = (RowId, Row<'_>)> {
        (0..self.rows.len()).map(|row| (row, self.row(row)))
    }

    pub fn schema(&self, table: &str) -> Option<&FuncType> {
        self.schemas.get(table)
    }

    pub fn find(&self, table: &str, fields: &[Value]) -> Option<RowId> {
        self.rows.get_index_of(&(self.schemas.get_index_of(table)?, fields.into()))
    }

    /// Reads one row from the front of a log entry. `leader` gives a class's name in these tables.
    pub(super) fn take(
        &self,
        table: &str,
        values: &mut &[Value],
        leader: &mut impl FnMut(Value) -> Value,
    ) -> Option<Seen> {
        let schema = self.schemas.get(table)?;
        let (mut fields, mut classes) =
            (Fields::from(values.split_off(..schema.input.len())?), SmallVec::new());
        for (field, _) in fields.iter_mut().zip(&schema.input).filter(|(_, sort)| sort.is_eq_sort())
        {
            classes.push(*field);
            *field = leader(*field);
        }
        if schema.subtype == FunctionSubtype::Constructor {
            let own = *values.split_off_first()?;
            leader(own);
            classes.push(own);
        }
        Some(Seen { row: self.find(table, &fields)?, classes })
    }
}
