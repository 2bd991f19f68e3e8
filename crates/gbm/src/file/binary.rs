//! The binary form: a header, tagged postcard sections and a checksum.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stored::{Optional, Required, StoredModel};
use super::{FileError, VERSION, check_version, damaged};

/// The first byte marks the file as binary, and the last two expose a conversion of line ends.
const MAGIC: &[u8; 8] = b"\x89TALLY\r\n";
/// The magic, the version, and the length of the whole file.
const HEADER_BYTES: usize = 20;
/// A section's tag and length.
const SECTION_HEADER_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;

/// A section's name. It is optional if it starts with a lower-case letter.
type Tag = [u8; 4];

const FEATURES: Tag = *b"FEAT";
const COLUMNS: Tag = *b"COLS";
const OUTPUTS: Tag = *b"OUTS";
const DERIVED: Tag = *b"DERV";
const ENSEMBLE: Tag = *b"TREE";
const NOTATIONS: Tag = *b"NOTN";
const NUMBERED: Tag = *b"NUMD";
const PARAMETERS: Tag = *b"parm";
const METADATA: Tag = *b"meta";
const STATISTICS: Tag = *b"stat";
const CALIBRATION: Tag = *b"calb";
const SEEN: Tag = *b"seen";
const NUMBERS: Tag = *b"numb";
const FILLED: Tag = *b"fill";
const SURVIVAL: Tag = *b"surv";
const DISTRIBUTIONS: Tag = *b"dist";
const REQUIRED: [Tag; 7] = [FEATURES, COLUMNS, OUTPUTS, DERIVED, ENSEMBLE, NOTATIONS, NUMBERED];

pub(super) fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub(super) fn write(
    StoredModel { required, optional }: &StoredModel<impl Serialize, impl Serialize>,
    out: impl Write,
) -> io::Result<()> {
    let mut sections: Vec<(Tag, &dyn Payload)> = vec![
        (FEATURES, &required.features),
        (COLUMNS, &required.columns),
        (OUTPUTS, &required.outputs),
        (DERIVED, &required.derived),
        (ENSEMBLE, &required.ensemble),
    ];
    if !required.notations.is_empty() {
        sections.push((NOTATIONS, &required.notations));
    }
    if let Some(numbered) = &required.numbered {
        sections.push((NUMBERED, numbered));
    }
    sections.push((PARAMETERS, &optional.parameters));
    sections.push((METADATA, &optional.metadata));
    sections.push((STATISTICS, &optional.statistics));
    if let Some(calibration) = &optional.calibration {
        sections.push((CALIBRATION, calibration));
    }
    if let Some(seen) = &optional.seen {
        sections.push((SEEN, seen));
    }
    if !optional.numbers.is_empty() {
        sections.push((NUMBERS, &optional.numbers));
    }
    if let Some(filled) = &optional.filled {
        sections.push((FILLED, filled));
    }
    if let Some(survival) = &optional.survival {
        sections.push((SURVIVAL, survival));
    }
    if !optional.distributions.is_empty() {
        sections.push((DISTRIBUTIONS, &optional.distributions));
    }

    let lengths: Vec<_> = sections.iter().map(|(_, payload)| payload.length()).collect();
    let body: usize = lengths.iter().map(|length| SECTION_HEADER_BYTES + length).sum();
    let mut summed = Summed { out, hasher: crc32fast::Hasher::new() };
    let mut file = BufWriter::new(&mut summed as &mut dyn Write);
    file.write_all(MAGIC)?;
    file.write_all(&VERSION.to_le_bytes())?;
    file.write_all(&((HEADER_BYTES + body + CHECKSUM_BYTES) as u64).to_le_bytes())?;
    for ((tag, payload), length) in sections.into_iter().zip(lengths) {
        file.write_all(&tag)?;
        file.write_all(&(length as u64).to_le_bytes())?;
        payload.write(&mut file)?;
    }
    file.into_inner().map_err(io::IntoInnerError::into_error)?;
    summed.out.write_all(&summed.hasher.finalize().to_le_bytes())
}

/// The content of a section.
trait Payload {
    fn length(&self) -> usize;

    fn write(&self, out: &mut BufWriter<&mut dyn Write>) -> io::Result<()>;
}

impl<T: Serialize> Payload for T {
    fn length(&self) -> usize {
        postcard::serialize_with_flavor(self, postcard::ser_flavors::Size::default())
            .expect("every stored list has a known length")
    }

    fn write(&self, out: &mut BufWriter<&mut dyn Write>) -> io::Result<()> {
        match postcard::to_io(self, &mut *out) {
            Ok(_) => Ok(()),
            // Postcard forgets why a write failed. The bytes are still in the buffer, and fail again.
            Err(error) => out.flush().and(Err(io::Error::other(error))),
        }
    }
}

/// A writer that takes the checksum of what passes.
struct Summed<W> {
    out: W,
    hasher: crc32fast::Hasher,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&count| self.hasher.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub(super) fn decode(file: &[u8]) -> Result<StoredModel, FileError> {
    let sections = Sections::split(checked_body(file)?)?;
    let required = Required {
        features: sections.required(FEATURES)?,
        columns: sections.required(COLUMNS)?,
        outputs: sections.required(OUTPUTS)?,
        derived: sections.required(DERIVED)?,
        ensemble: sections.required(ENSEMBLE)?,
        notations: sections.read(NOTATIONS)?.unwrap_or_default(),
        numbered: sections.read(NUMBERED)?,
    };
    let optional = Optional {
        parameters: sections.read(PARAMETERS)?.unwrap_or_default(),
        metadata: sections.read(METADATA)?.unwrap_or_default(),
        statistics: sections.read(STATISTICS)?.unwrap_or_default(),
        calibration: sections.read(CALIBRATION)?,
        seen: sections.read(SEEN)?,
        numbers: sections.read(NUMBERS)?.unwrap_or_default(),
        filled: sections.read(FILLED)?,
        survival: sections.read(SURVIVAL)?,
        distributions: sections.read(DISTRIBUTIONS)?.unwrap_or_default(),
    };
    Ok(StoredModel { required, optional })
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
