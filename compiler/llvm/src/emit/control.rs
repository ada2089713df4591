//! Loops and branches, as basic blocks and phis.

use eyrie_graph::ScalarOp;
use eyrie_kernel::Block;

use super::Writer;
use super::operand::{Operand, type_name};

/// A basic block, and the values that it passes on.
type Edge = (String, Vec<Operand>);

impl Writer<'_> {
    /// A loop that tests at its bottom, behind a test for having no trips.
    pub(super) fn repeat(
        &mut self,
        count: &Operand,
        carried: &[Operand],
        body: &Block,
    ) -> Result<Vec<Operand>, String> {
        let (top, exit) = (self.fresh("loop"), self.fresh("done"));
        let [zero, one] = [0, 1].map(|number| self.number(count.ty, number));
        let mut exits = Vec::new();
        if count.as_int().is_some_and(|count| count > 0) {
            self.line(format_args!("br label %{top}"));
        } else {
            let has_trips = self.compare(ScalarOp::Lt, &zero, count);
            self.line(format_args!("br {has_trips}, label %{top}, label %{exit}"));
            exits.push((self.label.clone(), carried.to_vec()));
        }
        let entry = (self.label.clone(), [&[zero], carried].concat());

        self.begin(&top);
        let start = self.body.len();
        let parameters = self.registers_like(&entry.1);
        self.bind(&body.parameters, parameters.clone());
        let results = self.block(body)?;
        let next = self.binary("add nuw nsw", &parameters[0], &one);
        let goes_on = self.compare(ScalarOp::Ne, &next, count);
        self.line(format_args!("br {goes_on}, label %{top}, label %{exit}, !llvm.loop !0"));
        let again = (self.label.clone(), [&[next], &results[..]].concat());
        self.body.insert_str(start, &phis(&parameters, &[entry, again]));

        exits.push((self.label.clone(), results));
        Ok(self.join(&exit, &exits))
    }

    /// Writes `arm` for a true condition and for a false one, and merges their results.
    pub(super) fn choose<E>(
        &mut self,
        condition: &Operand,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Vec<Operand>, E>,
    ) -> Result<Vec<Operand>, E> {
        let [then, otherwise, end] = ["then", "else", "end"].map(|prefix| self.fresh(prefix));
        self.line(format_args!("br {condition}, label %{then}, label %{otherwise}"));
        let mut edges = Vec::new();
        for (label, holds) in [(then, true), (otherwise, false)] {
            self.begin(&label);
            let results = arm(self, holds)?;
            self.line(format_args!("br label %{end}"));
            edges.push((self.label.clone(), results));
        }
        Ok(self.join(&end, &edges))
    }

    fn begin(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.label = label.to_owned();
    }

    fn join(&mut self, label: &str, edges: &[Edge]) -> Vec<Operand> {
        self.begin(label);
        let merged = self.registers_like(&edges[0].1);
        self.body += &phis(&merged, edges);
        merged
    }

    fn registers_like(&mut self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|operand| Operand::new(operand.ty, self.fresh("%v"))).collect()
    }
}

fn phis(merged: &[Operand], edges: &[Edge]) -> String {
    let phi = |(index, Operand { ty, text, .. }): (usize, &Operand)| {
        let sources =
            edges.iter().map(|(label, values)| format!("[{}, %{label}]", values[index].text));
        format!("  {text} = phi {} {}\n", type_name(*ty), sources.collect::<Vec<_>>().join(", "))
    };
    merged.iter().enumerate().map(phi).collect()
}
