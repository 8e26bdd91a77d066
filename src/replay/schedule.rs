//! Reads and writes schedules: every decision of one program, in the terms of its input.

use super::names::{Names, op_label};
use crate::extract::decisions::{Aspect, Choice, LoopChoice, Pins, Site};
use crate::ir::Schedule as KernelSchedule;
use crate::ir::loops::MAX_DEPTH;
use crate::options::schedule::{Entry, FunctionEntry};
use crate::rules::Rules;
use crate::text::without_mark;
use crate::{Error, Options, Result, Schedule, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const VERSION: u32 = 1;
pub const IN_PLACE_GROUP: &str = "in-place";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LoopEntry {
    depth: Option<u64>,
    factor: Option<u64>,
    schedule: Option<String>,
}

/// Reads one of the stored formats, after making sure that it is not from a later release.
pub fn versioned<T: DeserializeOwned>(text: &str, what: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = &without_mark(text);
    let refused = |error: serde_json::Error| Error::new(format!("not a {what}: {error}"));
    let Versioned { version } = serde_json::from_str(text).map_err(refused)?;
    if !(1..=newest).contains(&version) {
        return Err(Error::new(format!(
            "this {what} has version {version}, and this nestegg reads up to {newest}"
        )));
    }
    serde_json::from_str(text).map_err(refused)
}

impl Choice {
    fn to_json(&self) -> Value {
        match self {
            Self::Storage(storage) => json!(storage),
            Self::Tiles(lengths) => json!(lengths),
            Self::Pack(packs) => json!(packs),
            Self::Kernel(fields) => {
                let named = KernelSchedule::FIELDS.iter().zip(fields);
                named.filter_map(|(name, field)| Some((*name, (*field)?))).collect()
            }
            Self::Loop(LoopChoice { depth, factor, order }) => {
                json!({ "depth": depth, "factor": factor, "schedule": order.to_string() })
            }
        }
    }

    fn from_json(
        aspect: Aspect,
        value: &Value,
    ) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        Ok(match aspect {
            Aspect::Storage => Self::Storage(Deserialize::deserialize(value)?),
            Aspect::Pack => Self::Pack(bool::deserialize(value)?),
            Aspect::Tiles | Aspect::InnerTiles | Aspect::HelperTiles => {
                let lengths = Vec::<u32>::deserialize(value)?;
                let cuts = lengths.iter().any(|&length| length > 0);
                Self::Tiles(lengths.into_iter().filter(|_| cuts).map(i64::from).collect())
            }
            Aspect::Kernel | Aspect::HelperKernel | Aspect::CopyKernel => {
                let (mut named, known) =
                    (BTreeMap::<String, i64>::deserialize(value)?, KernelSchedule::FIELDS);
                let fields = known.map(|name| named.remove(name));
                if let Some(name) = named.keys().next() {
                    Err(format!("unknown field `{name}`, expected one of {}", known.join(", ")))?;
                }
                Self::Kernel(fields.into())
            }
            Aspect::Loop => {
                let LoopEntry { depth, factor, schedule } = LoopEntry::deserialize(value)?;
                let depth =
                    Some(depth.unwrap_or(1)).filter(|depth| (1..=MAX_DEPTH).contains(depth));
                let order = schedule.map_or(Ok(Default::default()), |name| name.parse());
                Self::Loop(LoopChoice {
                    depth: depth.ok_or("`depth` must be from 1 to 65535")?,
                    factor: factor.unwrap_or(1).clamp(1, u32::MAX.into()),
                    order: order
                        .map_err(|_| "`schedule` must be linear, interleaved or recurrence")?,
                })
            }
        })
    }

    /// A few words for a table.
    pub fn describe(&self) -> String {
        let joined =
            |numbers: &[i64]| numbers.iter().map(i64::to_string).collect::<Vec<_>>().join("x");
        match self {
            Self::Storage(storage) => json!(storage).as_str().unwrap_or_default().into(),
            Self::Tiles(lengths) if lengths.is_empty() => "none".into(),
            Self::Tiles(lengths) => joined(lengths),
            Self::Pack(packs) => if *packs { "yes" } else { "no" }.into(),
            Self::Kernel(fields) => {
                let stated =
                    KernelSchedule::FIELDS.iter().zip(fields).zip(KernelSchedule::SCALAR.numbers());
                let has_rows = self.to_json()["rows"] != 1;
                let words = stated.filter_map(|((name, field), plain)| {
                    let field = field
                        .filter(|&field| field != plain && (has_rows || *name != "row_dim"))?;
                    Some(format!("{name}={field}"))
                });
                Some(words.collect::<Vec<_>>().join(" "))
                    .filter(|words| !words.is_empty())
                    .unwrap_or("scalar".into())
            }
            Self::Loop(LoopChoice { depth, factor, order }) => {
                format!("depth={depth} factor={factor} {order}")
            }
        }
    }
}

impl Entry {
    pub fn label(&self) -> String {
        op_label(self.op, self.instance)
    }

    fn read(&self) -> impl Iterator<Item = std::result::Result<(Aspect, Choice), String>> {
        self.choices.iter().map(|(name, value)| {
            let aspect = name.parse().map_err(|_| format!("unknown field `{name}`"))?;
            let choice =
                Choice::from_json(aspect, value).map_err(|why| format!("`{name}`: {why}"))?;
            Ok((aspect, choice))
        })
    }

    /// From the coarsest to the finest.
    pub fn described(&self) -> BTreeMap<Aspect, String> {
        self.read().flatten().map(|(aspect, choice)| (aspect, choice.describe())).collect()
    }
}

/// Says which entry of a schedule an error is about.
pub fn blame(names: &Names, site: Site, pin: &Choice, why: &str) -> Error {
    let op = op_label(names.number(site.offset).unwrap_or_default(), site.instance);
    let (function, place, aspect, pin) =
        (&names.function, names.place(site.offset), site.aspect, pin.to_json());
    Error::new(format!(
        "the schedule's entry for op {op} of @{function} ({place}): \"{aspect}\": {pin} {why}"
    ))
}

/// What a schedule asks of one function.
#[derive(Clone, Default)]
pub struct Stored {
    pub pins: Pins,
    /// Whether the function has changed since. What no longer applies is then left out, and is no error.
    pub is_edited: bool,
}

impl FunctionEntry {
    fn of(names: &Names, pins: &Pins, options: &Options) -> Self {
        let mut ops: BTreeMap<(usize, usize), Entry> = BTreeMap::new();
        for (&Site { offset, instance, aspect }, choice) in &pins.choices {
            let Some(op) = names.number(offset) else { continue };
            let new = || Entry {
                op,
                instance,
                at: names.place(offset).into(),
                key: names.key(op).into(),
                choices: BTreeMap::new(),
            };
            ops.entry((op, instance))
                .or_insert_with(new)
                .choices
                .insert(aspect.to_string(), choice.to_json());
        }
        let (name, fingerprint) = (names.function.clone(), names.fingerprint.clone());
        let amounts = options.amounts.get(&name).cloned().unwrap_or_default();
        Self { name, fingerprint, amounts, ops: ops.into_values().collect() }
    }

    fn pins(&self, names: &Names, warn: impl Fn(String)) -> Result<Stored> {
        let (function, mut pins) = (&self.name, Pins::default());
        let moved = (self.fingerprint != names.fingerprint).then(|| names.find_again(&self.ops));
        for entry in &self.ops {
            let refused = |why: String| {
                Error::new(format!(
                    "the schedule's entry for op {} of @{function}: {why}",
                    entry.label()
                ))
            };
            let Some(&number) = moved.as_ref().map_or(Some(&entry.op), |all| all.get(&entry.op))
            else {
                let why =
                    format!("its op ({}) is gone, so it is left out", entry.at.escape_debug());
                warn(refused(why).to_string());
                continue;
            };
            let offset =
                names.offset(number).ok_or_else(|| refused("there is no such op".into()))?;
            for choice in entry.read() {
                let (aspect, choice) = choice.map_err(refused)?;
                if pins
                    .choices
                    .insert(Site { offset, instance: entry.instance, aspect }, choice)
                    .is_some()
                {
                    return Err(refused(format!("`{aspect}` is given twice")));
                }
            }
        }
        Ok(Stored { pins, is_edited: moved.is_some() })
    }
}

impl Schedule {
    pub(crate) fn of<'a>(
        options: &Options,
        in_place: bool,
        functions: impl Iterator<Item = (&'a Names, &'a Pins)>,
    ) -> Self {
        Self {
            version: VERSION,
            fast_math: options.fast_math,
            threads: Some(options.thread_count()),
            target: Some(options.target.clone()),
            in_place,
            functions: functions
                .map(|(names, pins)| FunctionEntry::of(names, pins, options))
                .collect(),
        }
    }

    pub(crate) fn read(text: &str) -> Result<Self> {
        versioned::<Self>(text, "schedule", VERSION)?.checked()
    }

    pub(crate) fn checked(self) -> Result<Self> {
        if self.threads.is_some_and(|threads| !(1..=4096).contains(&threads)) {
            return Err(Error::new("`threads` must be from 1 to 4096"));
        }
        self.target
            .as_ref()
            .map_or(Ok(()), Target::check)
            .map_err(|error| error.explained("`target`"))?;
        Ok(self)
    }

    /// The file's text, with one line for each op.
    pub fn to_json(&self) -> String {
        let function = |function: &FunctionEntry| {
            let ops: Vec<_> =
                function.ops.iter().map(|op| format!("\n      {}", line(op))).collect();
            let (name, fingerprint) = (line(&function.name), line(&function.fingerprint));
            let amounts = match function.amounts.is_empty() {
                true => String::new(),
                false => format!("\"amounts\":{},", line(&function.amounts)),
            };
            format!(
                "\n    {{\"name\":{name},\"fingerprint\":{fingerprint},{amounts}\"ops\":[{}\n    ]}}",
                ops.join(",")
            )
        };
        let Self { version, fast_math, threads, target, in_place, functions } = self;
        format!(
            "{{\n  \"version\": {version},\n  \"fast_math\": {fast_math},\n  \"threads\": {},\n  \"target\": {},\n  \"in_place\": {in_place},\n  \"functions\": [{}\n  ]\n}}\n",
            line(threads),
            line(target),
            functions.iter().map(function).collect::<Vec<_>>().join(",")
        )
    }

    /// One for each function. Those that the schedule does not list are left to the cost model.
    pub(super) fn pins(&self, functions: &[&Names], rules: &Rules) -> Result<Vec<Stored>> {
        let mut all = vec![None; functions.len()];
        let is_known = |entry: &FunctionEntry| functions.iter().any(|it| it.function == entry.name);
        let is_for_another = !self.functions.iter().any(is_known);
        for entry in &self.functions {
            // Nested modules may repeat a name.
            let is_next =
                |&nth: &usize| functions[nth].function == entry.name && all[nth].is_none();
            let Some(nth) = (0..functions.len()).find(is_next) else {
                let name = entry.name.escape_debug();
                if is_for_another {
                    return Err(Error::new(format!(
                        "the schedule's entry for @{name} was made for another program: this one has no @{name}"
                    )));
                }
                rules.warn(format!(
                    "the schedule's entry for @{name}: that function is gone, so it is left out"
                ));
                continue;
            };
            all[nth] = Some(entry.pins(functions[nth], |warning| rules.warn(warning))?);
        }
        if self.fast_math && !rules.options().fast_math {
            return Err(Error::new(
                "the schedule's entry \"fast_math\" is true, which changes results: give --fast-math to allow it",
            ));
        }
        Ok(all.into_iter().map(Option::unwrap_or_default).collect())
    }
}

fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

impl Options {
    /// Makes the optimiser obey a schedule, and takes the target and the threads that it states.
    pub fn follow(&mut self, schedule: Schedule) {
        self.threads = schedule.threads.or(self.threads);
        self.target = schedule.target.clone().unwrap_or(self.target.clone());
        self.without.extend((!schedule.in_place).then(|| IN_PLACE_GROUP.into()));
        let amounts = |function: &FunctionEntry| (function.name.clone(), function.amounts.clone());
        self.amounts = schedule.functions.iter().map(amounts).collect();
        self.schedule = Some(schedule);
    }
}
