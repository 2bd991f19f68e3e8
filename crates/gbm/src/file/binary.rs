//! The binary form: a header, tagged postcard sections and a checksum.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stored::{Optional, Required, Stored};
use super::{FileError, VERSION, check_version, damaged};

/// The first byte marks the file as binary, and the last two expose a conversion of line ends.
const MAGIC: &[u8; 8] = b"\x89TALLY\r\n";
/// Where the header holds the length of the whole file.
const LENGTH_AT: std::ops::Range<usize> = 12..20;
const CHECKSUM_BYTES: usize = 4;

/// A section's name. It is optional if it starts with a lower-case letter.
type Tag = [u8; 4];

const FEATURES: Tag = *b"FEAT";
const COLUMNS: Tag = *b"COLS";
const OUTPUTS: Tag = *b"OUTS";
const DERIVED: Tag = *b"DERV";
const ENSEMBLE: Tag = *b"TREE";
const NOTATIONS: Tag = *b"NOTN";
const PARAMETERS: Tag = *b"parm";
const METADATA: Tag = *b"meta";
const STATISTICS: Tag = *b"stat";
const CALIBRATION: Tag = *b"calb";
const REQUIRED: [Tag; 6] = [FEATURES, COLUMNS, OUTPUTS, DERIVED, ENSEMBLE, NOTATIONS];

pub(super) fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub(super) fn encode(Stored { required, optional }: &Stored) -> Vec<u8> {
    let mut file = [&MAGIC[..], &VERSION.to_le_bytes(), &[0; 8]].concat();
    push_section(&mut file, FEATURES, &required.features);
    push_section(&mut file, COLUMNS, &required.columns);
    push_section(&mut file, OUTPUTS, &required.outputs);
    push_section(&mut file, DERIVED, &required.derived);
    push_section(&mut file, ENSEMBLE, &required.ensemble);
    if !required.notations.is_empty() {
        push_section(&mut file, NOTATIONS, &required.notations);
    }
    push_section(&mut file, PARAMETERS, &optional.parameters);
    push_section(&mut file, METADATA, &optional.metadata);
    push_section(&mut file, STATISTICS, &optional.statistics);
    if let Some(calibration) = &optional.calibration {
        push_section(&mut file, CALIBRATION, calibration);
    }
    let length = (file.len() + CHECKSUM_BYTES) as u64;
    file[LENGTH_AT].copy_from_slice(&length.to_le_bytes());
    file.extend(crc32fast::hash(&file).to_le_bytes());
    file
}

fn push_section(file: &mut Vec<u8>, tag: Tag, content: &impl Serialize) {
    let payload = postcard::to_stdvec(content).expect("every stored list has a known length");
    file.extend(tag);
    file.extend((payload.len() as u64).to_le_bytes());
    file.extend(payload);
}

pub(super) fn decode(file: &[u8]) -> Result<Stored, FileError> {
    let sections = Sections::split(checked_body(file)?)?;
    let required = Required {
        features: sections.required(FEATURES)?,
        columns: sections.required(COLUMNS)?,
        outputs: sections.required(OUTPUTS)?,
        derived: sections.required(DERIVED)?,
        ensemble: sections.required(ENSEMBLE)?,
        notations: sections.read(NOTATIONS)?.unwrap_or_default(),
    };
    let optional = Optional {
        parameters: sections.read(PARAMETERS)?.unwrap_or_default(),
        metadata: sections.read(METADATA)?.unwrap_or_default(),
        statistics: sections.read(STATISTICS)?.unwrap_or_default(),
        calibration: sections.read(CALIBRATION)?,
    };
    Ok(Stored { required, optional })
}

/// The bytes between the header and the checksum, if both are right.
fn checked_body(file: &[u8]) -> Result<&[u8], FileError> {
    let (covered, checksum) = file.split_last_chunk::<CHECKSUM_BYTES>().ok_or_else(cut_short)?;
    let mut rest = covered;
    take::<{ MAGIC.len() }>(&mut rest)?;
    check_version(u32::from_le_bytes(take(&mut rest)?))?;
    let length = u64::from_le_bytes(take(&mut rest)?);
    if length != file.len() as u64 {
        return Err(damaged(format!("it should have {length} bytes, but has {}", file.len())));
    }
    if crc32fast::hash(covered) != u32::from_le_bytes(*checksum) {
        return Err(damaged("its checksum is wrong"));
    }
    Ok(rest)
}

struct Sections<'a>(BTreeMap<Tag, &'a [u8]>);

impl<'a> Sections<'a> {
    fn split(mut rest: &'a [u8]) -> Result<Self, FileError> {
        let mut sections = BTreeMap::new();
        while !rest.is_empty() {
            let (tag, length): (Tag, _) = (take(&mut rest)?, u64::from_le_bytes(take(&mut rest)?));
            if !tag[0].is_ascii_lowercase() && !REQUIRED.contains(&tag) {
                return Err(FileError::UnknownSection { tag: name(tag) });
            }
            let payload = usize::try_from(length).ok().and_then(|length| rest.split_off(..length));
            let payload = payload.ok_or_else(|| in_section(tag, "runs past the end"))?;
            if sections.insert(tag, payload).is_some() {
                return Err(in_section(tag, "is repeated"));
            }
        }
        Ok(Self(sections))
    }

    /// A false length inside the payload is harmless: serde reserves at most 1 MiB ahead of the data,
    /// and every stored element takes at least a byte.
    fn read<T: DeserializeOwned>(&self, tag: Tag) -> Result<Option<T>, FileError> {
        let Some(payload) = self.0.get(&tag) else { return Ok(None) };
        match postcard::take_from_bytes(payload) {
            Ok((content, [])) => Ok(Some(content)),
            Ok(_) => Err(in_section(tag, "has bytes left over")),
            Err(postcard::Error::DeserializeUnexpectedEnd) => Err(in_section(tag, "ends too soon")),
            Err(_) => Err(in_section(tag, "holds a bad value, or one from a newer release")),
        }
    }

    fn required<T: DeserializeOwned>(&self, tag: Tag) -> Result<T, FileError> {
        self.read(tag)?.ok_or_else(|| in_section(tag, "is missing"))
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], FileError> {
    let (first, after) = rest.split_first_chunk().ok_or_else(cut_short)?;
    *rest = after;
    Ok(*first)
}

fn cut_short() -> FileError {
    damaged("it is cut short")
}

fn in_section(tag: Tag, problem: &str) -> FileError {
    damaged(format!("section {:?} {problem}", name(tag)))
}

fn name(tag: Tag) -> String {
    String::from_utf8_lossy(&tag).into_owned()
}
