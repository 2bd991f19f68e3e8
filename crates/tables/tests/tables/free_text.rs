//! Which columns are free text, their vocabularies, and their features.

use exact::Draws;
use ghist::{Tokenizer, Vocabulary};
use tables::{Census, Encoder, RowValue, limits};

use crate::*;

/// One of the words between the spaces of `all`, by a row and a place in it.
fn pick(all: &str, row: usize, place: u64) -> &str {
    let words: Vec<_> = all.split(' ').collect();
    words[Draws::new(place).bits(row as u64) as usize % words.len()]
}

/// So many of those words, with `gap` between them.
fn phrase(all: &str, count: u64, gap: &str, row: usize) -> String {
    Vec::from_iter((0..count).map(|place| pick(all, row, place))).join(gap)
}

const WORDS: &str = "card lost where is my new fee top up why charged twice";
const NAMES: &str = "Owen Harris Mary Briggs Ito Nasser Adele Smith Li Garcia";

fn table(values: impl IntoIterator<Item = String>) -> Table {
    let values = Vec::from_iter(values);
    read(column(&Vec::from_iter(values.iter().map(String::as_str))))
}

fn kind(value: impl Fn(usize) -> String, options: &InferOptions) -> &'static str {
    table((0..300).map(value)).infer(options).unwrap().0.fields[0].kind.name()
}

fn words(tokens: &[&str]) -> Kind {
    Kind::Text(Vocabulary::new(Tokenizer::Words, strings(tokens)))
}

#[test]
fn sentences_in_any_script_are_text() {
    let cases: [&dyn Fn(usize) -> String; 7] = [
        &|row| phrase(WORDS, 4, " ", row),
        &|row| phrase(WORDS, 9, " ", row).to_uppercase(),
        &|row| if row % 5 < 3 { "fine".into() } else { phrase(WORDS, 6, " ", row) },
        &|row| phrase("где моя новая карта почему списали дважды", 5, " ", row),
        &|row| phrase("أين بطاقتي الجديدة لماذا تم الخصم مرتين", 6, " ", row),
        &|row| phrase("我的 银行卡 丢了 为什么 收费 两次 怎么办", 5, "", row) + "？",
        &|row| phrase("บัตร ของฉัน หายไป ทำไม เก็บเงิน สองครั้ง", 9, "", row),
    ];
    for case in cases {
        assert_eq!(kind(case, &InferOptions::default()), "text", "{}", case(4));
    }
}

#[test]
fn ids_names_codes_and_labels_are_not() {
    let bits = |row: usize| Draws::new(1).bits(row as u64);
    let cases: [&dyn Fn(usize) -> String; 10] = [
        &|row| format!("{:x}-{:x}", bits(row), bits(row + 1)),
        &|row| format!("a{row} b{row} c{row} d{row} e{row}"),
        &|row| format!("https://example.org/{}", phrase(WORDS, 8, "/", row)),
        &|row| format!("{}, Mrs. {}", pick(NAMES, row, 9), phrase(NAMES, 4, " ", row)),
        &|row| phrase(NAMES, 3, " ", row).to_lowercase(),
        &|row| format!("{row} {} Street, New York, NY 10001", phrase(NAMES, 2, " ", row)),
        &|row| phrase("山田 佐藤 太郎 花子 鈴木 一郎", 3, "", row),
        &|row| phrase(WORDS, 2, " ", row),
        &|row| phrase(WORDS, 8, " ", row % 40),
        &|row| if row % 9 == 0 { phrase(WORDS, 8, " ", row) } else { format!("k{row}") },
    ];
    for case in cases {
        assert_eq!(kind(case, &InferOptions::default()), "category", "{}", case(4));
    }
}

#[test]
fn options_overrule_the_looks() {
    let (x, sentence) = (strings(&["x"]), |row| phrase(WORDS, 6, " ", row));
    let text = options!(InferOptions { text: x.clone() });
    assert_eq!(kind(|row| phrase(WORDS, 2, " ", row), &text), "text");
    assert_eq!(kind(sentence, &options!(InferOptions { categorical: x.clone() })), "category");
    assert_eq!(kind(sentence, &options!(InferOptions { not_text: x.clone() })), "category");
    let both = options!(InferOptions { text: x.clone(), numeric: x });
    fails(table([sentence(0)]).infer(&both), &["\"x\" is in both", "text"]);
}

#[test]
fn a_vocabulary_has_one_of_the_common_tokens_that_come_together() {
    let texts =
        ["to be", "to be", "TO BE", "to go", "to go", "to go", "to do", "be", "NA", "NA", "NA"];
    let options = options!(InferOptions { text: strings(&["x"]) });
    let (schema, _) = read(column(&texts)).infer(&options).unwrap();
    assert_eq!(schema.fields[0].kind, words(&["to", "be", "go", "to be"]));
}

#[test]
fn the_sample_is_bounded_and_the_same_however_the_rows_are_divided() {
    let long = |row: usize| format!("{} {}", row % 900, "and so on ".repeat(500 + row % 900));
    let options = options!(InferOptions { text: strings(&["x"]) });
    let whole = table((0..1000).map(long));
    let census = Census::of(&whole, &options).unwrap();
    let part = |rows: std::ops::Range<usize>| census.levels(&table(rows.rev().map(long))).unwrap();
    let mut merged = part(700..1000);
    merged.merge(part(0..3)).unwrap();
    merged.merge(part(3..700)).unwrap();
    assert!(merged == census.levels(&whole).unwrap());
    let bytes = postcard::to_stdvec(&merged).unwrap().len();
    assert!(bytes.abs_diff(limits::TEXT_SAMPLE_BYTES) < 40_000, "{bytes} of {}", whole.bytes());
}

#[test]
fn tokens_are_sparse_features_after_all_fields() {
    let schema =
        schema(&[("a", words(&["fee", "top up"])), ("n", Kind::Number), ("b", words(&["ü"]))]);
    let table = read("b,n,a\nÜ,1,Top-up fee fee\nx,2,\n,3,up top\n");
    let (encoded, _) = table.encode(&schema).unwrap();
    assert_eq!((encoded.features().dense_width(), encoded.features().stored_values()), (3, 12));
    let expected = [
        [14.0, MISSING, 6.0],
        [1.0, 2.0, 3.0],
        [1.0, 1.0, MISSING],
        [1.0, 0.0, 0.0],
        [1.0, 0.0, 0.0],
        [1.0, 0.0, 0.0],
    ];
    assert_eq!(encode(&table, &schema).unwrap().0, expected);
    assert_eq!(encoded.to_columns(&schema).len(), 9);

    let row = [RowValue::Integer(7), RowValue::Integer(1), RowValue::Missing];
    fails(Encoder::new(&schema).row(&schema, "row", &row), &["column \"a\"", "is not text"]);
}
