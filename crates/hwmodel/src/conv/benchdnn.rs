//! benchdnn's command lines and batch files.

use super::{Config, Layout, Layouts, Space};
use crate::descriptor::joined_lines;
use crate::error::check_length;
use crate::limits::MAX_CASES;
use crate::row::whole_number;
use crate::{ConvProblem, DataType, Error, Propagation, TypeConfig};

/// Flags that have no bearing on the choice of a blocking.
const NEUTRAL: &str = "allow-enum-tags-only attr-acc-mode attr-post-ops attr-rounding-mode \
    attr-same-pd-check attr-scales attr-scratchpad bia-dt buffer-prefix canonical check-ref-impl \
    cold-cache cpu-isa-hints ctx-exe ctx-init engine execution-mode fast-ref fix-times-per-prb impl \
    max-ms-per-prb mem-check memory-kind mode mode-modifier num-streams perf-template \
    repeats-per-prb skip-impl stream-kind summary verbose";
/// Other flags, at the values that the rules assume.
const ASSUMED: [&str; 6] = [
    "alg=direct",
    "alg=auto",
    "wtag=any",
    "strides=::",
    "attr-zero-points=",
    "attr-deterministic=false",
];
/// How deep `--batch` may nest, and how many files it may name in all.
const MAX_INCLUDED: (usize, usize) = (8, 1000);

/// One convolution, with what the flags before it say.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Case {
    /// The layer, after `--mb`.
    pub problem: ConvProblem,
    /// From `--dir`.
    pub propagation: Option<Propagation>,
    /// From `--dt` and `--attr-fpmath`.
    pub types: Option<TypeConfig>,
    /// From `--stag` and `--dtag`.
    pub layout: Option<Layouts>,
    /// From the variable `cfg`, set before the program's name.
    pub config: Option<Config>,
    /// Flags that could change oneDNN's choice, and that no rule here follows.
    pub unmodelled: Vec<String>,
}

impl Case {
    /// Reads a layer, a [list](crate::parse_list) of them, a batch file or whole command lines.
    ///
    /// A flag holds until it is given again, and one with several values gives a case for each.
    /// After `--conv` or `--reset`, what no flag says has benchdnn's default; before, it is `None`.
    /// `open` gives the text of a file that `--batch` names, or why it cannot.
    ///
    /// ```
    /// use hwmodel::conv::{Case, Layout};
    ///
    /// let line = "./benchdnn --conv --dir=FWD_I,BWD_D --dt=f16 --mb=8 ic64ih56oc64kh3ph1";
    /// let cases = Case::parse_all(line, |_| Err("there are no files".into()))?;
    /// assert_eq!((cases.len(), cases[0].problem.batch()), (2, 8));
    /// assert_eq!(cases[0].layout, Some(Layout::Blocked.into()));
    /// # Ok::<(), hwmodel::Error>(())
    /// ```
    pub fn parse_all(
        text: &str,
        mut open: impl FnMut(&str) -> Result<String, String>,
    ) -> Result<Vec<Self>, Error> {
        let (flags, cases) = (Flags::default(), Vec::new());
        let mut reader = Reader { flags, config: None, cases, open: &mut open, included: 0 };
        reader.read(text, 0)?;
        Ok(reader.cases)
    }
}

/// The values of each flag. An empty list is a flag that was not given.
#[derive(Default)]
struct Flags {
    passes: Vec<Propagation>,
    types: Vec<TypeConfig>,
    source: Vec<Layout>,
    destination: Vec<Layout>,
    batches: Vec<u32>,
    /// Whether `f32` may be multiplied as `tf32`.
    relaxed: Vec<bool>,
    unmodelled: Vec<String>,
}

struct Reader<'a> {
    flags: Flags,
    config: Option<Config>,
    cases: Vec<Case>,
    open: &'a mut dyn FnMut(&str) -> Result<String, String>,
    included: usize,
}

impl Reader<'_> {
    fn read(&mut self, text: &str, depth: usize) -> Result<(), Error> {
        for line in joined_lines(text)? {
            let is_program = |word: &str| {
                let name = word.rsplit(['/', '\\']).next().filter(|_| !word.starts_with("--"));
                matches!(name, Some("benchdnn" | "benchdnn.exe"))
            };
            let start = line.iter().position(|(_, word)| word == "--conv" || is_program(word));
            if let Some(start) = start {
                let before = Vec::from_iter(line[..start].iter().map(|(_, word)| word.as_str()));
                self.config = config_in(&before.join(" ")).map_err(|e| e.on_line(line[0].0))?;
                self.flags = Flags::of_benchdnn();
            }
            let words = line.iter().skip(start.map_or(0, |start| start + 1));
            let is_shell = |word: &str| word.trim_start_matches('2').starts_with(['|', '>', '&']);
            for (number, word) in words.take_while(|(_, word)| !is_shell(word)) {
                self.take(word.trim_matches('\''), depth).map_err(|e| e.on_line(*number))?;
            }
            self.config = self.config.filter(|_| start.is_none());
        }
        Ok(())
    }

    fn take(&mut self, word: &str, depth: usize) -> Result<(), Error> {
        if let Some(name) = word.strip_prefix("--batch=") {
            return self.include(name.trim_matches(['"', '\'']), depth + 1);
        }
        match word.strip_prefix("--") {
            Some(flag) => self.flags.set(flag),
            // The level of detail, as in `-v5`.
            None if word.starts_with("-v") => Ok(()),
            None => self.add(&word.parse()?),
        }
    }

    fn include(&mut self, name: &str, depth: usize) -> Result<(), Error> {
        self.included += 1;
        let (deepest, most) = MAX_INCLUDED;
        if depth > deepest || self.included > most {
            let reason = format!("batches are limited to {most} files, nested {deepest} deep");
            return Err(Error::about(name, reason));
        }
        let text = (self.open)(name).map_err(|reason| Error::about(name, reason))?;
        self.read(&text, depth).map_err(|error| Error::about(name, error))
    }

    fn add(&mut self, layer: &ConvProblem) -> Result<(), Error> {
        let Self { flags, config, cases, .. } = self;
        let (layouts, types) = (flags.layouts(), flags.computed_types());
        for batch in each(&flags.batches) {
            let problem =
                layer.clone().with_batch(batch.filter(|&n| n > 0).unwrap_or(layer.batch()))?;
            for (propagation, types) in
                each(&flags.passes).flat_map(|p| each(&types).map(move |t| (p, t)))
            {
                for layout in each(&layouts) {
                    if cases.len() == MAX_CASES {
                        return Err(Error::Invalid(format!(
                            "more than the limit of {MAX_CASES} cases"
                        )));
                    }
                    let (problem, unmodelled) = (problem.clone(), flags.unmodelled.clone());
                    cases.push(Case {
                        problem,
                        propagation,
                        types,
                        layout,
                        config: *config,
                        unmodelled,
                    });
                }
            }
        }
        Ok(())
    }
}

/// Every value, or one `None`.
fn each<T: Copy>(values: &[T]) -> impl Iterator<Item = Option<T>> {
    values.iter().copied().map(Some).chain(values.is_empty().then_some(None))
}

fn distinct<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    values.into_iter().fold(Vec::new(), |mut kept, value| {
        kept.extend((!kept.contains(&value)).then_some(value));
        kept
    })
}

/// The values of a flag, of which an empty one is benchdnn's `usual`.
fn list<T: Copy + PartialEq>(
    values: &str,
    usual: T,
    parse: impl Fn(&str) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    let value = |text: &str| if text.is_empty() { Ok(usual) } else { parse(text) };
    Ok(distinct(values.split(',').map(value).collect::<Result<Vec<_>, _>>()?))
}

/// The variable `cfg`, among the words before a program's name.
fn config_in(before: &str) -> Result<Option<Config>, Error> {
    let Some((_, rest)) = before.split_once("cfg=") else { return Ok(None) };
    let end = rest.chars().next().filter(|first| ['"', '\''].contains(first)).unwrap_or(' ');
    rest.trim_start_matches(end).split(end).next().map(str::parse).transpose()
}

impl Flags {
    fn of_benchdnn() -> Self {
        Self {
            passes: vec![Propagation::Forward],
            types: vec![TypeConfig::all(DataType::F32)],
            source: vec![Layout::Blocked],
            destination: vec![Layout::Blocked],
            ..Self::default()
        }
    }

    fn set(&mut self, flag: &str) -> Result<(), Error> {
        check_length(flag)?;
        let (name, values) = flag.split_once('=').unwrap_or((flag, ""));
        let values = values.trim_matches(['"', '\'']);
        match name {
            "reset" | "conv" => *self = Self::of_benchdnn(),
            _ if !flag.contains('=') => {
                let reason = "expected `--conv`, `--reset` or a flag with `=`";
                return Err(Error::about(&format!("--{flag}"), reason));
            }
            "dir" => self.passes = list(values, Propagation::Forward, str::parse)?,
            "dt" | "cfg" => self.types = list(values, TypeConfig::all(DataType::F32), str::parse)?,
            "stag" => self.source = list(values, Layout::Blocked, layout_of_tag)?,
            "dtag" => self.destination = list(values, Layout::Blocked, layout_of_tag)?,
            "mb" => self.batches = list(values, 0, whole_number)?,
            "attr-fpmath" => {
                self.relaxed = list(values, false, |it| Ok(!it.starts_with("strict")))?
            }
            _ if NEUTRAL.split(' ').any(|neutral| neutral == name) => {}
            _ => {
                let named = format!("--{name}");
                self.unmodelled.retain(|other| *other != named);
                let is_assumed = values.is_empty() || ASSUMED.contains(&&*flag.to_lowercase());
                self.unmodelled.extend((!is_assumed).then_some(named));
            }
        }
        Ok(())
    }

    fn computed_types(&self) -> Vec<TypeConfig> {
        let computed = |types: TypeConfig, relaxed| match relaxed {
            Some(true) if types == TypeConfig::all(DataType::F32) => {
                TypeConfig::all(DataType::Tf32)
            }
            _ => types,
        };
        distinct(self.types.iter().flat_map(|&t| each(&self.relaxed).map(move |r| computed(t, r))))
    }

    /// If only one tensor has a tag, the other's is `any`.
    fn layouts(&self) -> Vec<Layouts> {
        let pairs = each(&self.source).flat_map(|s| each(&self.destination).map(move |d| [s, d]));
        let tagged = pairs.filter(|pair| *pair != [None; 2]);
        let filled = tagged.map(|pair| pair.map(|layout| layout.unwrap_or(Layout::Blocked)));
        filled.map(|[source, destination]| Layouts { source, destination }).collect()
    }
}

/// oneDNN takes a tag with blocks, such as `aBx16b`, only if it would have chosen that itself.
fn layout_of_tag(tag: &str) -> Result<Layout, Error> {
    let has_blocks = tag.contains(|c: char| c.is_ascii_digit());
    if has_blocks { Ok(Layout::Blocked) } else { tag.parse() }
}

/// The layouts among the flags that benchdnn's default report repeats.
pub(super) fn layout_in_report(command: &str) -> Result<Layouts, Error> {
    let mut flags = Flags::of_benchdnn();
    let is_tag = |word: &&str| word.starts_with("--stag=") || word.starts_with("--dtag=");
    command.split(' ').filter(is_tag).try_for_each(|word| flags.set(&word[2..]))?;
    Ok(flags.layouts()[0])
}

/// The flags that give benchdnn a space's pass, types and layout.
pub(super) fn flags(space: &Space) -> String {
    let pass = match space.shape.propagation() {
        Propagation::Forward => "FWD_I",
        Propagation::BackwardData => "BWD_D",
        Propagation::BackwardWeights => "BWD_W",
    };
    let TypeConfig { source, weights, destination } = space.types;
    let types = [source, weights, destination].map(|kind| match kind {
        DataType::Hf8 => "f8_e4m3",
        DataType::Bf8 => "f8_e5m2",
        DataType::Tf32 => "f32",
        _ => kind.name(),
    });
    let math = if space.operand() == DataType::Tf32 { " --attr-fpmath=tf32" } else { "" };
    let [source, destination] =
        [space.layouts.source, space.layouts.destination].map(|it| match it {
            Layout::ChannelsLast => "axb",
            Layout::Blocked => "any",
            Layout::Plain => "abx",
        });
    format!("--dir={pass} --dt={}{math} --stag={source} --dtag={destination}", types.join(":"))
}
