//! Reads lines of `label:weight qid:7 index:value ... # comment`.

use std::io::{BufRead, Read};
use std::sync::{Arc, OnceLock};

use ahash::AHashMap;
use arrow_array::ArrayRef;
use arrow_array::builder::LargeStringBuilder;
use messages::{Message, message};

use super::libsvm_form::LibsvmForm;
use super::{BatchSize, Decoder, Text, line_too_long};
use crate::encode::sparse::Sparse;
use crate::error::{NOT_UTF8, quote};
use crate::frame::TableBuilder;
use crate::origin::{FileInfo, Places};
use crate::parse::number::is_digits;
use crate::{Error, LibsvmLabels, Result, Table, Warnings, limits};

pub(super) struct Libsvm {
    frame: TableBuilder,
    text: Text,
    line: u64,
    form: LibsvmForm,
    proven_base: Arc<OnceLock<u32>>,
    /// Absent when scoring, where a model's thresholds are floats in any case.
    large: Option<LargeIntegers>,
}

/// The integers too large for a float to tell from their neighbours, by index and float.
#[derive(Default)]
struct LargeIntegers(AHashMap<(u32, u64), i128>);

impl LargeIntegers {
    /// The most that are remembered. With so many, neighbours share a bin whatever their type.
    const MOST: usize = 1 << 18;

    fn check(&mut self, index: u32, text: &str, value: f64) -> Result<(), Message> {
        let is_large = value.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64;
        let Some(Ok(integer)) = is_large.then(|| text.parse::<i128>()) else { return Ok(()) };
        match self.0.get(&(index, value.to_bits())) {
            Some(&other) if other != integer => Err(message!(
                "index {index} has {other} and {integer}, which are the same 64-bit float; \
                 subtract a base from the feature, or use CSV or Parquet"
            )),
            None if self.0.len() < Self::MOST => {
                self.0.insert((index, value.to_bits()), integer);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

struct LibsvmBatch<'a> {
    form: LibsvmForm,
    source: &'a FileInfo,
    labels: LargeStringBuilder,
    weights: LargeStringBuilder,
    qids: LargeStringBuilder,
    sparse: Sparse,
    /// The entries of the current line.
    entries: Vec<(u32, f64)>,
}

impl Libsvm {
    pub fn new(mut source: FileInfo, form: LibsvmForm, text: Text) -> Result<Self> {
        if !source.outline.keys.is_empty() {
            let message = "a libsvm file cannot take the keys of its folders as features";
            return Err(Error::file(&source.name, message));
        }
        source.header = form.present([Table::LABEL, Table::WEIGHT, Table::QID].map(String::from));
        let large = (!source.options.keep_empty_rows).then(LargeIntegers::default);
        let proven_base = Arc::new(form.base.map(OnceLock::from).unwrap_or_default());
        Ok(Self { frame: TableBuilder::new(source)?, text, line: 0, form, proven_base, large })
    }
}

impl Decoder for Libsvm {
    fn next(&mut self, size: BatchSize) -> Result<Table> {
        let (source, form) = (&*self.frame.source, self.form);
        let file = &source.name;
        // Without a label, nothing is left of a row of zeros.
        let keeps_blank =
            source.options.keep_empty_rows && form.labels == Some(LibsvmLabels::Absent);
        let (labels, weights, qids, entries) = Default::default();
        let sparse = Sparse::new(self.proven_base.clone());
        let mut batch = LibsvmBatch { form, source, labels, weights, qids, sparse, entries };
        let (mut places, mut bytes, mut line) = (Places::default(), 0, Vec::new());
        while places.rows() < size.rows && bytes < size.bytes {
            line.clear();
            let mut limited = self.text.by_ref().take(limits::LINE_BYTES as u64 + 1);
            if limited.read_until(b'\n', &mut line).map_err(|cause| Error::io(file, cause))? == 0 {
                break;
            }
            self.line += 1;
            if line.len() > limits::LINE_BYTES {
                return Err(line_too_long(file, self.line));
            }
            if line.trim_ascii().contains(&b'\r') {
                return Err(Error::line(file, self.line, "lines must end in LF or CRLF, not CR"));
            }
            let content = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
            if !content.is_empty() || (keeps_blank && line.trim_ascii().is_empty()) {
                let text = str::from_utf8(content).map_err(|_| NOT_UTF8.into());
                text.and_then(|text| batch.push(text, &mut self.large))
                    .map_err(|message| Error::line(file, self.line, message))?;
                places.push(self.line);
                bytes += line.len();
            }
        }
        let columns = [batch.labels.finish(), batch.weights.finish(), batch.qids.finish()];
        let columns = form.present(columns.map(|column| Arc::new(column) as ArrayRef));
        let chunks = self.frame.chosen.iter().map(|&i| vec![columns[i].clone()]).collect();
        let table = self.frame.table(chunks, places, Warnings::default())?;
        Ok(Table { sparse: Some(batch.sparse), ..table })
    }
}

impl LibsvmBatch<'_> {
    fn push(&mut self, line: &str, large: &mut Option<LargeIntegers>) -> Result<(), Message> {
        let mut tokens = line.split_ascii_whitespace().peekable();
        let is_weighted = self.form.labels == Some(LibsvmLabels::Weighted);
        let first = tokens
            .next_if(|token| !token.contains(':') || (is_weighted && !token.starts_with("qid:")));
        if first.is_none() && self.form.labels.is_none() && !line.starts_with("qid:") {
            return Err(LibsvmForm::unclear(tokens.next().unwrap_or_default()));
        }
        let (label, weight) = first.map(|it| it.split_once(':').unwrap_or((it, "1"))).unzip();
        if let Some(label) = label.filter(|label| label.contains(',')) {
            return Err(message!(
                "{} is a list of labels, but a row can have only one",
                quote(label)
            ));
        }
        let qid = tokens.next_if(|token| token.starts_with("qid:")).map(|token| &token[4..]);
        if qid.is_some() && !self.form.has_qid {
            return Err("the line has a qid, but the first lines have none".into());
        }
        self.labels.append_option(label);
        if is_weighted {
            self.weights.append_option(weight);
        }
        self.qids.append_option(qid);

        self.entries.clear();
        for token in tokens {
            let (index, text, value) = entry(token)?;
            if let Some(large) = large {
                large.check(index, text, value)?;
            }
            let is_missing = self.source.missing.is_custom_number(value);
            self.entries.push((index, if is_missing { f64::NAN } else { value }));
        }
        self.entries.sort_unstable_by_key(|entry| entry.0);
        if let Some(pair) = self.entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(message!("index {} is repeated", pair[0].0));
        }
        let sparse = &mut self.sparse;
        for &(index, value) in &self.entries {
            sparse.indices.push(index);
            sparse.values.push(value);
        }
        sparse.offsets.push(sparse.values.len());
        Ok(())
    }
}

fn entry(token: &str) -> Result<(u32, &str, f64), Message> {
    let Some((index, text)) = token.split_once(':').filter(|(index, _)| is_digits(index)) else {
        return Err(message!("{} is not of the form index:value", quote(token)));
    };
    let Some(index) = index.parse().ok().filter(|&index| index <= limits::SPARSE_INDEX) else {
        let (token, limit) = (quote(token), limits::SPARSE_INDEX);
        return Err(message!(
            "the index in {token} is above the limit of {limit}; renumber the features"
        ));
    };
    match text.parse::<f64>() {
        Ok(value) if !value.is_infinite() || text.contains(['i', 'I']) => Ok((index, text, value)),
        _ => {
            Err(message!("the value in {} is not a number that a 64-bit float holds", quote(token)))
        }
    }
}
