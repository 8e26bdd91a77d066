//! A report as tables, for the terminal and for the page.

use super::{Candidate, Report, bytes, seconds};
use crate::extract::decisions::Aspect;
use indexmap::IndexMap;
use std::collections::BTreeSet;
use std::fmt;

const MOST_DIFFERENCES: usize = 4;

/// The first row is the heading.
pub type Table = Vec<Vec<String>>;

impl Candidate {
    /// By the op and the aspect.
    fn choices(&self) -> IndexMap<(String, Aspect), String> {
        let (mut choices, functions) = (IndexMap::new(), &self.schedule.functions);
        for function in functions {
            let prefix =
                if functions.len() > 1 { format!("{}:", function.name) } else { String::new() };
            for op in &function.ops {
                let keyed =
                    |(aspect, choice)| ((format!("{prefix}{}", op.label()), aspect), choice);
                choices.extend(op.described().into_iter().map(keyed));
            }
        }
        choices
    }

    /// Each with its function and its argument's position.
    fn amounts(&self) -> impl Iterator<Item = (&String, usize, u16)> {
        self.schedule.functions.iter().flat_map(|function| {
            function.amounts.iter().map(|(&position, &amount)| (&function.name, position, amount))
        })
    }

    fn differences(&self, first: &Self) -> String {
        let (own, theirs) = (self.choices(), first.choices());
        let mut changed: Vec<_> =
            own.iter().filter(|(key, choice)| theirs.get(*key) != Some(choice)).collect();
        changed.sort_by_key(|((_, aspect), _)| *aspect);
        let amounts = self.amounts().filter(|own| first.amounts().all(|other| other != *own));
        let mut words: Vec<_> = amounts
            .map(|(_, position, amount)| format!("argument {position} as {amount}"))
            .chain(
                changed.iter().map(|((op, aspect), choice)| format!("op {op} {aspect} {choice}")),
            )
            .collect();
        let count = words.len();
        if count > MOST_DIFFERENCES {
            words.truncate(MOST_DIFFERENCES - 1);
            words.push(format!("{} more", count - words.len()));
        }
        words.join("; ")
    }

    fn places(&self) -> String {
        let buffers = self.buffers.values().flatten().filter(|buffer| !buffer.on_stack).count();
        let in_place = if self.schedule.in_place { "yes" } else { "no" };
        format!("{in_place}: {buffers} heap, {} copies", self.copies)
    }

    /// One row for each op that has a decision, and a column for each aspect that some op has.
    /// Then come the policies that loops state, and the arguments that give their amounts.
    pub(super) fn schedule_table(&self) -> Table {
        let ops = || {
            self.schedule
                .functions
                .iter()
                .flat_map(|function| function.ops.iter().map(move |op| (function, op)))
        };
        let aspects: BTreeSet<Aspect> =
            ops().flat_map(|(_, op)| op.described().into_keys()).collect();
        let heading = ["function", "op", "at"]
            .map(String::from)
            .into_iter()
            .chain(aspects.iter().map(Aspect::to_string));
        let rows = ops().map(|(function, op)| {
            let mut described = op.described();
            let cells = aspects.iter().map(|aspect| described.remove(aspect).unwrap_or_default());
            [function.name.clone(), op.label(), op.at.clone()].into_iter().chain(cells).collect()
        });
        let mut table: Table = [heading.collect()].into_iter().chain(rows).collect();
        let loops = self.stated.iter().map(|it| {
            (vec![it.function.clone(), it.op.to_string(), it.at.clone()], it.policy.clone())
        });
        let arguments = self.amounts().map(|(function, position, amount)| {
            (
                vec![function.clone(), String::new(), format!("argument {position}")],
                format!("as {amount}"),
            )
        });
        let (stated, width) = (loops.chain(arguments).collect::<Vec<_>>(), table[0].len());
        if !stated.is_empty() {
            table.iter_mut().for_each(|row| row.push(String::new()));
            table[0][width] = "stated".into();
        }
        for (mut row, policy) in stated {
            row.resize(width, String::new());
            table.push([row, vec![policy]].concat());
        }
        table
    }
}

impl Report {
    pub(super) fn candidate_table(&self) -> Table {
        let heading = [
            "#",
            "predicted",
            "measured",
            "peak memory",
            "registers",
            "code ops",
            "in place",
            "notes",
            "against the first",
        ];
        let row = |candidate: &Candidate| {
            let spread = candidate.spread_seconds.zip(candidate.measured_seconds);
            let spread = spread.map(|(spread, time)| {
                format!(" ±{:.0}%", 50.0 * spread / time.max(f64::MIN_POSITIVE))
            });
            let failure = candidate
                .failure
                .iter()
                .map(|why| format!("FAILED: {}", why.lines().next().unwrap_or_default()));
            let control = candidate.control.map(|control| control.to_string());
            let notes: Vec<_> =
                failure.chain(control).chain(candidate.cliffs.iter().cloned()).collect();
            vec![
                candidate.model_rank.to_string(),
                seconds(candidate.predicted_seconds),
                seconds(candidate.measured_seconds) + &spread.unwrap_or_default(),
                candidate.peak_bytes.map_or("?".into(), bytes),
                if candidate.registers == 0 { "?".into() } else { candidate.registers.to_string() },
                candidate.code_ops.to_string(),
                candidate.places(),
                notes.join("; "),
                candidate.differences(&self.candidates[0]),
            ]
        };
        [heading.map(String::from).into()]
            .into_iter()
            .chain(self.candidates.iter().map(row))
            .collect()
    }

    /// Where and how well it was measured.
    pub(super) fn measured_note(&self) -> Option<String> {
        let done = self.candidates.iter().filter(|one| one.measured_seconds.is_some()).count();
        let mut note =
            format!("Measured {done} of {} on {}.", self.candidates.len(), self.cpu.as_ref()?);
        if self.candidates.iter().any(|one| one.parts.values().sum::<usize>() > 1) {
            note += &format!(
                " Times are sums over regions, of which {} are distinct.",
                self.timings.len()
            );
        }
        if let [chosen, ..] = self.within_noise[..] {
            let all: Vec<_> = self.within_noise.iter().map(|rank| format!("#{rank}")).collect();
            note += &format!(
                " The times of {} are within noise of each other, so the model's choice among them, #{chosen}, is kept.",
                all.join(", ")
            );
        }
        note.extend(
            self.rank_correlation
                .map(|rho| format!(" Rank correlation with the prediction: {rho:.2}.")),
        );
        Some(note)
    }
}

/// Text from the input cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() })
        .collect()
}

fn write_table(f: &mut fmt::Formatter, table: &Table) -> fmt::Result {
    let table: Table =
        table.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let width =
        |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table[0].len()).map(width).collect();
    for row in &table {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()));
        writeln!(f, "{}", cells.collect::<String>().trim_end())?;
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_table(f, &self.candidate_table())?;
        self.measured_note().map_or(Ok(()), |note| writeln!(f, "\n{}", printable(&note)))?;
        let Some(table) =
            self.candidates.first().map(Candidate::schedule_table).filter(|table| table.len() > 1)
        else {
            return Ok(());
        };
        writeln!(f, "\nThe first:")?;
        write_table(f, &table)
    }
}
