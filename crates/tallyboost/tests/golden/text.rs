//! A saved model of free text cuts texts into the same tokens in every release.

use crate::*;

/// Words in scripts with spaces and without, in several spellings.
const WORDS: [&str; 16] = [
    "Card",
    "cards",
    "can’t",
    "TOP-UP",
    "£3.50",
    "ΟΔΟΣ",
    "ｆｅｅ",
    "cafe\u{301}",
    "карта",
    "بطاقة",
    "银行卡",
    "カード",
    "なくした",
    "บัตรหาย",
    "👍🏽",
    "?",
];

fn sentences(rows: std::ops::Range<u64>) -> String {
    let row = |i: u64| {
        let picks = [0, 1, 2, 3].map(|place| Draws::new(i).bits(place) as usize % WORDS.len());
        let y = picks.iter().map(|&pick| pick * pick % 11).sum::<usize>() + picks[0] * picks[1] % 5;
        format!("{},{y}\n", picks.map(|pick| WORDS[pick]).join(" "))
    };
    "text,y\n".to_owned() + &rows.map(row).collect::<String>()
}

#[test]
fn a_saved_model_of_text_gives_its_recorded_predictions() {
    let predictions = |model: &Model| {
        let rows = Table::read(saved("sentences.csv"), &Default::default()).unwrap();
        let found = tallyboost::predict(model, &rows, &Default::default());
        found.unwrap().values.iter().map(|value| format!("{value:?}\n")).collect::<String>()
    };
    if is_update() {
        fs::write(saved("sentences.csv"), sentences(1000..1020)).unwrap();
    }
    if is_update() && !saved("text.tally").exists() {
        let lines =
            "target='y'\ntext='text'\npreset='plain'\nrounds=8\nmax_depth=4\nlearning_rate=1";
        let job = Job::new(table(sentences(0..200)), &Recipe::from_toml(lines).unwrap()).unwrap();
        let model = job.train(|_| Continue(())).unwrap().model;
        fs::write(saved("text.tally"), model.to_bytes()).unwrap();
        fs::write(saved("text.txt"), predictions(&model)).unwrap();
    }
    let bytes = fs::read(saved("text.tally")).unwrap();
    let model = Model::from_bytes(&bytes).unwrap();
    assert!(model.to_bytes() == bytes);
    assert_eq!(predictions(&model), fs::read_to_string(saved("text.txt")).unwrap());
}
