//! Models in C++ source, as arrays of 64-bit words.

use crate::import::{ImportProblem, ensure};
use crate::{ImportError, ImportFormat};

/// One model of a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Array {
    /// The `xehpg_common` of `get_model_xehpg_common_data`.
    pub name: String,
    /// The words in little-endian order, for [`Ensemble::from_bytes`](super::Ensemble::from_bytes).
    pub bytes: Vec<u8>,
}

/// The models in a file such as `model_xehpg_common_data.cpp`, or a `model_data.cpp` with several.
///
/// # Errors
/// Unless there are as many arrays of hexadecimal words as names like `…model_NAME_data`.
pub fn arrays(source: &str) -> Result<Vec<Array>, ImportError> {
    read(source).map_err(|fault| fault.in_format(ImportFormat::Onednn))
}

/// The namespaces in which oneDNN declares its models.
const NAMESPACES: [&str; 6] = ["dnnl", "impl", "gpu", "intel", "conv", "jit"];

/// oneDNN is C++11, which has no nested namespace definitions.
pub(super) fn write(name: &str, bytes: &[u8]) -> String {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    let words = Vec::from_iter(bytes.chunks(8).map(|bytes| format!("{:#018x},", word(bytes))));
    let lines: String = words.chunks(4).map(|line| format!("    {}\n", line.join(" "))).collect();
    let open = NAMESPACES.map(|space| format!("namespace {space} {{")).join(" ");
    let close = "}".repeat(NAMESPACES.len());
    format!(
        "// A cost model written by Tallyboost, for oneDNN's folder src/gpu/intel/conv/jit.\n\n\
         #include <cstdint>\n#include <iterator>\n#include <vector>\n\n{open}\n\n\
         static const uint64_t words[] = {{\n{lines}}};\n\n\
         const std::vector<uint64_t> &get_model_{name}_data() {{\n    \
         static const std::vector<uint64_t> all(std::begin(words), std::end(words));\n    \
         return all;\n}}\n\n{close}\n"
    )
}

/// The start of a file is enough. A JSON model is no source, whatever its columns are called.
pub(super) fn recognises(bytes: &[u8]) -> bool {
    let text = std::str::from_utf8(bytes).unwrap_or_default();
    let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
    !is_json && !text.contains('\0') && text.contains("uint64_t")
}

pub(super) fn read(source: &str) -> Result<Vec<Array>, ImportProblem> {
    let code = without_comments(source);
    let words = code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut names: Vec<&str> =
        words.filter_map(|word| word.split_once("model_")?.1.strip_suffix("_data")).collect();
    names.dedup();
    let lists = code.split('{').filter(|rest| rest.trim_start().starts_with("0x"));
    let lists = lists.map(bytes_of).collect::<Result<Vec<_>, _>>()?;
    ensure(!lists.is_empty(), "the source holds no array of 64-bit words")?;
    ensure(
        lists.len() == names.len(),
        format_args!("the source has {} arrays, but names {} models", lists.len(), names.len()),
    )?;
    let array = |(name, bytes): (&str, _)| Array { name: name.into(), bytes };
    Ok(names.into_iter().zip(lists).map(array).collect())
}

/// The list of words at the start of `rest`.
fn bytes_of(rest: &str) -> Result<Vec<u8>, ImportProblem> {
    let (list, _) =
        rest.split_once('}').ok_or_else(|| ImportProblem::invalid("an array does not end"))?;
    let mut bytes = Vec::new();
    for word in list.trim_end().trim_end_matches(',').split(',').map(str::trim) {
        let digits = word.trim_end_matches(['u', 'U', 'l', 'L']).strip_prefix("0x");
        let value = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let value = value
            .ok_or_else(|| ImportProblem::Invalid(format!("`{word:.40}` is no 64-bit word")))?;
        bytes.extend(value.to_le_bytes());
    }
    Ok(bytes)
}

fn without_comments(mut rest: &str) -> String {
    let mut code = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once('/') {
        code += before;
        let (end, comment) = match after.split_at_checked(1) {
            Some(("/", comment)) => ("\n", comment),
            Some(("*", comment)) => ("*/", comment),
            _ => ("", after),
        };
        code.push(if end.is_empty() { '/' } else { ' ' });
        rest = comment.split_once(end).map_or("", |(_, rest)| rest);
    }
    code + rest
}
